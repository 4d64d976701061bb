#pragma once

#include <Eigen/Core>

namespace capstan::cpu::eigen {

// The SVD of a real upper bidiagonal matrix, by Golub and Kahan's shifted QR steps. Eigen's
// JacobiSVD is many times slower, and its BDCSVD can index out of bounds in release 3.4.0.
struct Bidiagonal {
  // Leaves the singular values in `diagonal`, largest first. False if they do not converge.
  bool diagonalise();

  Eigen::VectorXd diagonal;
  Eigen::VectorXd above;  // as long as the diagonal; its last element is not used
  // These start as identities, or with no rows if they are not wanted.
  Eigen::MatrixXd u;
  Eigen::MatrixXd v;
};

}  // namespace capstan::cpu::eigen
