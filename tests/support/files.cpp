#include "support/files.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "support/process.h"

namespace capstan::test {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder() : path_(fs::temp_directory_path() / "capstan-XXXXXX") {
  ensure(mkdtemp(path_.data()) != nullptr, "a temporary folder can be made");
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

size_t TemporaryFolder::file_count() const {
  return std::distance(fs::directory_iterator(path_), {});
}

std::string read_file(const std::string& path) {
  std::string contents(fs::file_size(path), '\0');
  std::ifstream file(path, std::ios::binary);
  ensure(file.read(contents.data(), std::ssize(contents)).good(), "the file can be read");
  return contents;
}

void write_file(const std::string& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  ensure((file << contents).flush().good(), "the file can be written");
}

}  // namespace capstan::test
