#pragma once

#include <cstdint>

#include "cpu/grid.h"

namespace capstan::cpu {

// kFindLostPivot's info for one matrix's factors. `room` has two elements for each row.
int32_t lost_pivot(const Grid& lu, void* room);

}  // namespace capstan::cpu
