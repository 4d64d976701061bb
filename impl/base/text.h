#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

namespace capstan {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments);

// fmt::format, with fmt's implementation compiled once rather than in every file.
template <class... Arguments>
std::string text(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return format_erased(pattern, fmt::make_format_args(arguments...));
}

// A user's text in quotes, escaped so that it cannot break or forge a line of the log.
std::string quote(std::string_view user_text);

// The pieces between separators; none for an empty string.
std::vector<std::string_view> split(std::string_view list, char separator);

}  // namespace capstan
