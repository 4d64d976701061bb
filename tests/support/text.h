#pragma once

#include <fmt/core.h>  // IWYU pragma: export

#include <string>
#include <string_view>
#include <vector>

namespace capstan::test {

// The non-empty pieces between any of the separators.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
bool contains(std::string_view text, std::string_view part);

// Unlike std::stof, accepts denormals.
float parse_float(const std::string& text);

}  // namespace capstan::test
