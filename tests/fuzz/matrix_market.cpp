#include <capstan_sparse.h>

#include "fuzz/targets.h"
#include "support/executor.h"
#include "support/files.h"
#include "support/process.h"

namespace capstan::test::fuzz {
namespace {

using Read = decltype(&capstan_sparse_read_matrix_market);
using Write = decltype(&capstan_sparse_write_matrix_market);

void read_and_save(Input input, Read read, Write write) {
  static const TemporaryFolder folder;
  const std::string path = folder.path("matrix");
  write_file(path, std::string(input.begin(), input.end()));
  const Executor executor({.threads = 1, .memory_limit = 1 << 16});
  const int64_t e = executor.handle();
  int64_t matrix = 0;
  if (!succeeded(read(e, path.c_str(), &matrix))) return;

  require_ok(write(e, matrix, path.c_str(), CAPSTAN_FIELD_AUTO, CAPSTAN_SYMMETRY_GENERAL));
  const std::string saved = read_file(path);
  require_ok(capstan_free(e, matrix));
  const int32_t status = read(e, path.c_str(), &matrix);
  if (status == CAPSTAN_ERROR_OUT_OF_MEMORY) return;  // with both triangles, it may pass the limit
  require_ok(status);
  require_ok(write(e, matrix, path.c_str(), CAPSTAN_FIELD_AUTO, CAPSTAN_SYMMETRY_GENERAL));
  ensure(read_file(path) == saved, "what was read survives saving");

  const auto choice = static_cast<int32_t>(input.size() % 20);
  if (!succeeded(write(e, matrix, path.c_str(), choice % 5, choice / 5))) return;
  const int32_t again = read(e, path.c_str(), &matrix);
  if (again != CAPSTAN_ERROR_OUT_OF_MEMORY) require_ok(again);
}

}  // namespace

void matrix_market(Input input) {
  read_and_save(input, capstan_sparse_read_matrix_market, capstan_sparse_write_matrix_market);
  read_and_save(input, capstan_tensor_read_matrix_market, capstan_tensor_write_matrix_market);
}

}  // namespace capstan::test::fuzz
