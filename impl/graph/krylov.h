// The iterations of CG, BiCGSTAB and GMRES, as tapes. solver.cpp restarts and judges them.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>

#include "graph/sparse.h"

namespace capstan {

// A d = r, scaled so that squares neither overflow nor underflow: r has norm 1.
struct KrylovProblem {
  Session& session;
  SparseMatrix matrix;
  TypedTensor inverse_diagonal;  // with no buffer if there is no preconditioner
  TypedTensor residual;          // r, which a method may overwrite
  TypedTensor correction;        // d, which starts as zeros

  DType dtype() const { return residual.type.dtype; }
  double epsilon() const { return is_double_precision(dtype()) ? 0x1p-52 : 0x1p-23; }
};

// One run of a method, from a fresh residual.
struct Cycle {
  enum class Ending : uint8_t {
    kDone,       // it reached its goal, its limit, or the length at which it restarts
    kBreakdown,  // it would have had to divide by zero
    kOverflow,   // and so its correction is useless
  };

  int64_t iterations;
  Ending ending = Ending::kDone;
};

class KrylovMethod {
 public:
  KrylovMethod() = default;
  KrylovMethod(const KrylovMethod&) = delete;
  KrylovMethod& operator=(const KrylovMethod&) = delete;
  virtual ~KrylovMethod() = default;

  // Iterates at least once, until its estimate of the residual's norm is at most `goal`.
  virtual Cycle run(double goal, int64_t limit) = 0;
};

// Each refers to the problem, which must outlive it.
std::unique_ptr<KrylovMethod> conjugate_gradients(const KrylovProblem& problem);
std::unique_ptr<KrylovMethod> bicgstab(const KrylovProblem& problem);
std::unique_ptr<KrylovMethod> gmres(const KrylovProblem& problem, int64_t restart);

// Of a real or complex tensor of rank 0.
std::complex<double> read_number(const TypedTensor& tensor);
void write_number(const TypedTensor& tensor, std::complex<double> number);

// alpha x + y.
Value axpy(const Value& alpha, const Value& x, const Value& y);

}  // namespace capstan
