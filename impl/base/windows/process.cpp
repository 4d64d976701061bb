#include "base/process.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <new>
#include <utility>

#include "base/sizes.h"
#include "base/windows/api.h"

namespace capstan {
namespace {

void WINAPI free_text(void* kept) { delete static_cast<std::string*>(kept); }

}  // namespace

int usable_cores() {
  int cores = static_cast<int>(std::thread::hardware_concurrency());
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed != all)
    cores = std::popcount(allowed);
  return std::clamp(cores, 1, kMaxThreads);
}

int64_t physical_memory_bytes() {
  MEMORYSTATUSEX memory{sizeof memory};
  return GlobalMemoryStatusEx(&memory) ? static_cast<int64_t>(memory.ullTotalPhys) : 0;
}

bool is_address_space_limited() { return false; }

std::string environment_variable(const char* name) {
  const std::wstring wide = windows::widen(name);
  return windows::narrow(windows::text_from(
      [&](wchar_t* to, DWORD room) { return GetEnvironmentVariableW(wide.c_str(), to, room); }));
}

bool is_setuid() { return false; }

uint32_t fork_generation() { return 0; }

void around_fork(void (* /*before*/)(), void (* /*after*/)()) {}

int current_core() { return -1; }

void leave_core(int /*core*/) {}

// The shortest sleep would last until the next tick of the clock, some 15 ms later.
void nap() { SwitchToThread(); }

std::thread start_background_thread(std::function<void()> body) {
  return std::thread(std::move(body));
}

// Not thread_local: MinGW frees such a variable's memory before it runs the destructor.
const char* keep_for_this_thread(std::string text) {
  static const DWORD slot = FlsAlloc(free_text);
  auto kept = std::make_unique<std::string>(std::move(text));
  void* const previous = FlsGetValue(slot);
  if (!FlsSetValue(slot, kept.get())) throw std::bad_alloc();
  free_text(previous);
  return kept.release()->c_str();
}

}  // namespace capstan
