#pragma once

#include <cstddef>
#include <functional>
#include <string>

#if defined(__has_feature)
#define CAPSTAN_HAS_FEATURE(feature) __has_feature(feature)
#else
#define CAPSTAN_HAS_FEATURE(feature) 0
#endif

#if defined(__SANITIZE_THREAD__) || CAPSTAN_HAS_FEATURE(thread_sanitizer)
#define CAPSTAN_UNDER_TSAN
#endif
#if defined(__SANITIZE_ADDRESS__) || CAPSTAN_HAS_FEATURE(address_sanitizer)
#define CAPSTAN_UNDER_ASAN
#endif

namespace capstan::test {

// Runs `body` in a forked child. Returns what the child wrote to stderr, followed by a complaint
// if it threw, crashed or hung. So "" is success.
std::string run_in_child(const std::function<void()>& body);

// For use where Catch's macros cannot be: in a child, or on another thread.
void ensure(bool condition, const char* what);

inline constexpr size_t kMegabyte = size_t{1} << 20U;

// Caps the address space, which a sanitizer cannot live with.
void allow_only(size_t more_bytes);
void lift_limit();

size_t resident_bytes();
size_t mapped_bytes();
size_t thread_count();

}  // namespace capstan::test
