// A fork in the middle of another thread's first call leaves the child able to call too. This needs
// a process that has not used the library yet, so it is not one of the Catch2 tests.
#include <capstan.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <thread>

namespace {

thread_local bool stalls = false;
std::atomic<bool> stalled = false;

bool create() { return create_executor(false) != 0; }

bool disassemble() {
  const std::array<uint8_t, 7> zero_grad{10, 0, 0, 0, 1, 0, 'x'};
  char* text = nullptr;
  return capstan_disassemble(zero_grad.data(), zero_grad.size(), &text) == CAPSTAN_OK;
}

template <class Body>
bool holds_in_child(Body body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool survives_fork_during(bool (*call)()) {
  std::thread([call] {
    stalls = true;
    call();
  }).detach();
  while (!stalled) std::this_thread::yield();
  return holds_in_child(call);
}

}  // namespace

// Holds a call up at its first allocation, for the fork to overtake it.
void* operator new(size_t bytes) {
  if (stalls && !stalled.exchange(true)) std::this_thread::sleep_for(std::chrono::seconds(1));
  if (void* const block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { std::free(block); }

int main() {
  for (const auto call : {create, disassemble}) {
    if (holds_in_child([call] { return survives_fork_during(call); })) continue;
    std::fputs("the child's call failed or hung\n", stderr);
    return 1;
  }
  return 0;
}
