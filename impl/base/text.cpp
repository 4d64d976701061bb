#define FMT_HEADER_ONLY

#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace capstan {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string quote(std::string_view user_text) {
  constexpr size_t kLongest = 400;  // leaves room in a message for its cause
  return fmt::format("{:?}{}", user_text.substr(0, kLongest),
                     user_text.size() > kLongest ? "..." : "");
}

std::vector<std::string_view> split(std::string_view list, char separator) {
  std::vector<std::string_view> pieces;
  while (!list.empty()) {
    pieces.push_back(list.substr(0, list.find(separator)));
    list.remove_prefix(std::min(pieces.back().size() + 1, list.size()));
  }
  return pieces;
}

}  // namespace capstan
