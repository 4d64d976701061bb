#pragma once

#include "capstan_backend.h"

namespace capstan::cpu::eigen {

// The built-in provider of routines, with the lapack plug-in's interface.
const capstan_backend& provider();

}  // namespace capstan::cpu::eigen
