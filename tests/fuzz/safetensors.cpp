#include <capstan_model.h>

#include <iterator>

#include "fuzz/targets.h"
#include "support/executor.h"
#include "support/files.h"
#include "support/process.h"

namespace capstan::test::fuzz {
namespace {

// An input is a whole file, or else the header, a zero byte and the tensors. The second kind stays
// sound when the header's length changes.
Bytes file_of(Input input) {
  if (input.empty() || input[0] != '{') return {input.begin(), input.end()};
  const auto end = std::ranges::find(input, 0);
  Bytes file;
  append(file, static_cast<uint64_t>(end - input.begin()));
  file.insert(file.end(), input.begin(), end);
  if (end != input.end()) file.insert(file.end(), end + 1, input.end());
  return file;
}

std::string contents_of(int64_t executor, int64_t archive) {
  char* names = nullptr;
  char* metadata = nullptr;
  require_ok(capstan_archive_names(executor, archive, &names));
  require_ok(capstan_archive_metadata(executor, archive, &metadata));
  return take_string(names) + take_string(metadata);
}

}  // namespace

void safetensors(Input input) {
  const Bytes file = file_of(input);
  const Executor executor({.threads = 1});
  const int64_t handle = executor.handle();
  const int64_t before = executor.bytes_in_use();
  int64_t archive = 0;
  if (!succeeded(capstan_archive_read_memory(handle, file.data(), std::ssize(file), &archive))) {
    ensure(executor.bytes_in_use() == before, "a refused file leaves no tensor");
    return;
  }
  ensure(executor.bytes_in_use() - before < std::ssize(file), "the tensors fit in their file");

  static const TemporaryFolder folder;
  const std::string path = folder.path("saved");
  require_ok(capstan_archive_write(handle, archive, path.c_str()));
  const std::string saved = read_file(path);
  int64_t again = 0;
  require_ok(capstan_archive_read_path(handle, path.c_str(), &again));
  require_ok(capstan_archive_write(handle, again, path.c_str()));
  ensure(contents_of(handle, again) == contents_of(handle, archive) && read_file(path) == saved,
         "what was read survives saving");
}

}  // namespace capstan::test::fuzz
