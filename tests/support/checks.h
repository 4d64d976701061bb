#pragma once

#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <string>
#include <string_view>

#include "support/tensor.h"

namespace capstan::test {

using Location = std::source_location;
using Words = std::initializer_list<std::string_view>;

// Fails, and prints the problem, unless it is empty.
void check_no_problem(const std::string& problem, Location caller = Location::current());

void check_mentions(const std::string& text, Words words, Location caller = Location::current());

// Checks the status of the call just made, and that its error message mentions the words.
void check_refused(int32_t status, int32_t expected, Words words = {},
                   Location caller = Location::current());

// NaN matches NaN.
void check_near(const Values& actual, const Values& expected, float tolerance,
                Location caller = Location::current());

}  // namespace capstan::test
