// How CUDA's libraries name the four dtypes that they compute in.
#pragma once

#include <cuComplex.h>
#include <library_types.h>

#include <complex>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include "linalg/routines.h"

namespace capstan::cuda {

// The one for T, of what a library has under the letters S, D, C and Z.
template <class T, class... Choices>
constexpr auto for_dtype(Choices... choices) {
  constexpr size_t kIndex =
      (linalg::kIsComplex<T> ? 2 : 0) + (std::is_same_v<linalg::Real<T>, double> ? 1 : 0);
  return std::get<kIndex>(std::tuple(choices...));
}

template <class T>
inline constexpr cudaDataType kDataType =
    for_dtype<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);

template <class T>
using Native = decltype(for_dtype<T>(float{}, double{}, cuComplex{}, cuDoubleComplex{}));

template <class T>
Native<T>* native(T* values) {
  return reinterpret_cast<Native<T>*>(values);
}

}  // namespace capstan::cuda
