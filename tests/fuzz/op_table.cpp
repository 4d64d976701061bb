#include "fuzz/op_table.h"

#include <capstan_tensor.h>

#include <nlohmann/json.hpp>

#include "support/executor.h"

namespace capstan::test::fuzz {
namespace {

Arity arity_of(const nlohmann::json& parameters) {
  Arity arity;
  for (const nlohmann::json& parameter : parameters) {
    const bool is_list = parameter["list"];
    arity.most += is_list ? CAPSTAN_MAX_RANK + 1 : 1;
    if (!is_list && parameter["optional"] == false && !parameter.contains("default"))
      arity.least = arity.most;
  }
  return arity;
}

}  // namespace

const std::vector<TypedOp>& typed_ops() {
  static const std::vector<TypedOp> ops = [] {
    char* json = nullptr;
    require_ok(capstan_describe_ops(&json));
    std::vector<TypedOp> found;
    for (const nlohmann::json& op : nlohmann::json::parse(take_string(json))) {
      found.push_back({op["code"], arity_of(op["inputs"]), arity_of(op["ints"]),
                       arity_of(op["floats"]), arity_of(op["results"])});
    }
    return found;
  }();
  return ops;
}

}  // namespace capstan::test::fuzz
