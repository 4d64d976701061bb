#pragma once

#include <cstddef>
#include <vector>

#include "cpu/schedule.h"
#include "ir/program.h"

namespace capstan::cpu {

struct TemporaryLayout {
  std::vector<size_t> offsets;  // in bytes, from the first temporary slot on
  size_t bytes = 0;
};

// Lays the temporaries out in one block. Two share memory if no stage needs both.
TemporaryLayout lay_out_temporaries(const Program& program, const Schedule& schedule);

}  // namespace capstan::cpu
