#include "cpu/eigen/eigenvalues.h"
#include "cpu/eigen/qr.h"
#include "cpu/eigen/svd.h"
#include "cpu/eigen/triangles.h"

template struct capstan::cpu::eigen::Adaptor<std::complex<float>>;
template struct capstan::cpu::eigen::Adaptor<std::complex<double>>;
