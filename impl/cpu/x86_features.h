// Whether this processor and system can run what CMakeLists.txt enables for each instruction set.
#pragma once

namespace capstan::cpu {

bool has_sse4();
bool has_avx2();  // with F16C, for loops/conversions.cpp
bool has_avx512();

}  // namespace capstan::cpu
