#include "io/json.h"

#include <nlohmann/json.hpp>
#include <tuple>

namespace capstan {

Json::Json(std::string_view value)
    : text_(nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

Json::Json(double value) : text_(nlohmann::json(value).dump()) {}

Json::Json(const Array& items) : text_("[") {
  for (const Json& item : items) text_.append(text_.size() > 1 ? "," : "").append(item.text_);
  text_ += ']';
}

Json::Json(const Object& fields) : text_("{") {
  for (const auto& [key, value] : fields)
    text_.append(text_.size() > 1 ? "," : "").append(Json(key).text_ + ':').append(value.text_);
  text_ += '}';
}

bool is_utf8(std::string_view value) {
  try {
    std::ignore = nlohmann::json(value).dump();
    return true;
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

}  // namespace capstan
