#define FMT_HEADER_ONLY

#include "base/text.h"

#include <fmt/format.h>

namespace capstan {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string quote(std::string_view user_text) {
  constexpr size_t kLongest = 400;  // leaves room in a message for its cause
  return fmt::format("{:?}{}", user_text.substr(0, kLongest),
                     user_text.size() > kLongest ? "..." : "");
}

}  // namespace capstan
