#include "cpu/loops/loops.h"

namespace capstan::cpu::CAPSTAN_TARGET {

extern const Loops kLoops;
constinit const Loops kLoops{conversion,   integer_map, integer_product,
                             find_extreme, sort_words,  sort_long_words,
                             find_below,   row_fold,    move,
                             take,         put_add,     wrap_indices};

}  // namespace capstan::cpu::CAPSTAN_TARGET
