#include "support/checks.h"

#include <capstan.h>

#include <cmath>

#include "support/catch.h"
#include "support/text.h"

namespace capstan::test {

void check_no_problem(const std::string& problem, Location caller) {
  INFO(problem << "\ncalled from " << caller.file_name() << ":" << caller.line());
  CHECK(problem.empty());
}

void check_mentions(const std::string& text, Words words, Location caller) {
  for (const std::string_view word : words) {
    check_no_problem(contains(text, word) ? "" : fmt::format("'{}' is not in '{}'", word, text),
                     caller);
  }
}

void check_refused(int32_t status, int32_t expected, Words words, Location caller) {
  const std::string message = status == CAPSTAN_OK ? "" : capstan_last_error();
  if (status != expected || message.empty()) {
    check_no_problem(fmt::format("wanted status {}, got {} with '{}'", expected, status, message),
                     caller);
    return;
  }
  SUCCEED();
  check_mentions(message, words, caller);
}

void check_near(const Values& actual, const Values& expected, float tolerance, Location caller) {
  REQUIRE(actual.size() == expected.size());
  std::string problem;
  for (size_t i = 0; i < actual.size() && problem.empty(); ++i) {
    const bool same =
        actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]));
    const bool near = std::abs(actual[i] - expected[i]) <= tolerance;
    if (!same && !near)
      problem = fmt::format("[{}] is {} instead of {}", i, actual[i], expected[i]);
  }
  check_no_problem(problem, caller);
}

}  // namespace capstan::test
