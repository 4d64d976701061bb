#include "support/process.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <exception>
#include <fstream>
#include <stdexcept>

#include "support/text.h"

namespace capstan::test {
namespace {

constexpr unsigned kSecondsUntilHung = 120;

[[noreturn]] void be_child(const std::function<void()>& body, int stderr_pipe) {
  dup2(stderr_pipe, STDERR_FILENO);
  alarm(kSecondsUntilHung);
  try {
    body();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    _exit(1);
  }
  _exit(0);
}

std::string read_to_end(int file) {
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(file, buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<size_t>(size));
  }
  return text;
}

size_t status_field(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stoul(line.substr(field.size()));
  }
  throw std::runtime_error("/proc/self/status lacks " + field);
}

}  // namespace

std::string run_in_child(const std::function<void()>& body) {
  std::array<int, 2> ends{};
  ensure(pipe(ends.data()) == 0, "pipe() succeeds");
  const pid_t child = fork();
  ensure(child >= 0, "fork() succeeds");
  if (child == 0) be_child(body, ends[1]);
  close(ends[1]);
  std::string output = read_to_end(ends[0]);
  close(ends[0]);
  int status = 0;
  ensure(waitpid(child, &status, 0) == child, "waitpid() succeeds");
  if (status != 0) output += fmt::format(" (the child ended with wait status {})", status);
  return output;
}

void ensure(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(fmt::format("expected that {}", what));
}

void allow_only(size_t more_bytes) {
  const rlimit limit{mapped_bytes() + more_bytes, RLIM_INFINITY};
  ensure(setrlimit(RLIMIT_AS, &limit) == 0, "the address space can be limited");
}

void lift_limit() {
  const rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ensure(setrlimit(RLIMIT_AS, &limit) == 0, "the limit can be lifted");
}

size_t resident_bytes() { return status_field("VmRSS:") * 1024; }
size_t mapped_bytes() { return status_field("VmSize:") * 1024; }
size_t thread_count() { return status_field("Threads:"); }

}  // namespace capstan::test
