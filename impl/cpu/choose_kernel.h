#pragma once

#include <memory>

#include "backend/providers.h"
#include "cpu/call.h"
#include "cpu/generic/generic.h"
#include "ir/program.h"

namespace capstan::cpu {

struct ChosenKernel {
  Kernel kernel;
  std::unique_ptr<Extras> extras;  // null if the kernel needs none
};

ChosenKernel choose_kernel(const Node& node, const Program& program, const Target& target,
                           const Providers& providers);

}  // namespace capstan::cpu
