#include "runtime/fault.h"

#include <string>

#include "base/error.h"

namespace capstan {

void throw_error_for(const RunFault& fault) {
  const std::string matrix =
      fault.bound < 0 ? "the matrix" : text("matrix {} of the batch", fault.bound);
  switch (fault.cause) {
    case Failure::kBadIndex:
      fail(Status::kOutOfRange, "index {} is out of range for an extent of {}", fault.value,
           fault.bound);
    case Failure::kNotFinite:
      fail(Status::kNotFinite, "{} holds NaN or infinity, or its factors overflow", matrix);
    case Failure::kSingular:
      fail(Status::kSingular, "{} is singular: pivot {} is zero to working precision", matrix,
           fault.value - 1);
    case Failure::kNotPositiveDefinite:
      fail(Status::kNotPositiveDefinite,
           "{} is not positive definite: its leading minor of order {} is not", matrix,
           fault.value);
    case Failure::kNotConverged:
      fail(Status::kNotConverged, "the factorisation of {} did not converge", matrix);
    case Failure::kNoMemory:
      fail(Status::kOutOfMemory, "out of memory");
    case Failure::kProvider:
      break;
  }
  fail(Status::kInternal, "its provider failed with code {}", fault.value);
}

}  // namespace capstan
