#pragma once

#include <cstdint>

#include "capstan_backend.h"
#include "ir/view.h"

namespace capstan {

// A view as a plug-in sees it, as yet without its memory.
inline capstan_backend_operand operand_for_plugin(const View& view) {
  return {.offset = view.offset,
          .dtype = static_cast<int32_t>(view.dtype),
          .rows = view.rows,
          .cols = view.cols,
          .row_stride = view.row_stride,
          .col_stride = view.col_stride};
}

}  // namespace capstan
