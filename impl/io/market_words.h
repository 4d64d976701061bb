// The words and numbers of a Matrix Market line, in all the ways that programs write them. What
// cannot be read throws kMalformedFile with the cause, to which the caller adds the line.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace capstan {

// Removes and returns the first word, which is empty if there is none.
std::string_view take_word(std::string_view& line);

// The words that precede any comment.
class Words {
 public:
  explicit Words(std::string_view line);

  bool empty() const { return count_ == 0; }
  size_t size() const { return count_; }
  std::string_view operator[](size_t index) const { return words_.at(index); }

  // Throws unless there are `count` of them. `meaning` says what they are.
  void expect(size_t count, std::string_view meaning) const;

 private:
  std::array<std::string_view, 4> words_;
  size_t count_ = 0;
  std::string_view text_;  // from the first to the last
};

double read_real(std::string_view word);
// Also in a real's notation, if a double holds it exactly.
double read_integer(std::string_view word);
// An index or a size: an integer that does not look rounded.
double read_position(std::string_view word);

}  // namespace capstan
