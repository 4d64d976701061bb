#pragma once

#include <functional>

namespace capstan::lapack {

// OpenBLAS's threaded routines can take megabytes of stack, which a Java or Dart thread lacks. On
// such a thread this runs `body` on another, and waits for it.
void run_on_a_deep_stack(const std::function<void()>& body);

}  // namespace capstan::lapack
