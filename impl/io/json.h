// JSON text, put together from its parts. Nothing in the library may hold an array or an object of
// nlohmann's: destroying one allocates, which ends the process if memory has run out.
#pragma once

#include <concepts>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace capstan {

class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::map<std::string, Json>;

  // Bytes that are not UTF-8, as a path or a driver's name may have, become U+FFFD.
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(std::integral auto value) : text_(std::to_string(value)) {}
  Json(double value);
  Json(const Array& items);
  Json(const Object& fields);

  template <class Range>
  static Json array(const Range& items) {
    return Array(items.begin(), items.end());
  }

  template <class Map>
  static Json object(const Map& fields) {
    return Object(fields.begin(), fields.end());
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

bool is_utf8(std::string_view value);

}  // namespace capstan
