// The system's processes and threads, in posix/ and windows/.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <thread>

namespace capstan {

// How many threads the process can run at once, given its affinity mask and its cgroup's quota.
int usable_cores();

int64_t physical_memory_bytes();

// Whether the system may refuse to map memory that would never be touched.
bool is_address_space_limited();

// In UTF-8; empty if it is not set.
std::string environment_variable(const char* name);

// Whether the program has rights that whoever started it lacks.
bool is_setuid();

// Changes in the child of a fork, where no thread but the forking one exists.
uint32_t fork_generation();

// Calls `before` ahead of every fork, and `after` behind it in both processes.
void around_fork(void (*before)(), void (*after)());

// The core that this thread is on, or -1 if the system does not say.
int current_core();

// Moves this thread to another core if it is on that one. It is not pinned there.
void leave_core(int core);

// Gives up the core for a few tens of microseconds.
void nap();

// A thread that leaves the host's signals to the host's own threads.
std::thread start_background_thread(std::function<void()> body);

// Holds the text until this thread calls this again, or ends.
const char* keep_for_this_thread(std::string text);

}  // namespace capstan
