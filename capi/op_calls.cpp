// The entry points for typed ops and the tapes that record them.
// IWYU pragma: no_include <ext/alloc_traits.h>
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "array/array_op.h"
#include "array/graph.h"
#include "array/value.h"
#include "base/dtype.h"
#include "base/error.h"
#include "boundary.h"
#include "capstan_device.h"
#include "capstan_tensor.h"
#include "client.h"
#include "entry.h"
#include "graph/autodiff.h"
#include "graph/recording.h"
#include "graph/session.h"
#include "io/json.h"
#include "registry.h"

namespace capstan {
namespace {

int32_t create_tape(const char* function, int64_t executor, bool is_replayed, int64_t* tape) {
  return create(function, executor, tape, [&](Client& client) {
    Tape made;
    made.recording = std::make_unique<Recording>(client.session(), is_replayed);
    return made;
  });
}

Json describe_parameters(const std::vector<Parameter>& parameters, bool are_integers = false) {
  Json::Array list;
  for (const Parameter& parameter : parameters) {
    Json::Object entry{{"name", parameter.name},
                       {"type", parameter.type},
                       {"list", parameter.is_list},
                       {"optional", parameter.is_optional}};
    if (const std::optional<double> value = parameter.default_value)
      entry.emplace("default", are_integers ? Json(static_cast<int64_t>(*value)) : Json(*value));
    list.emplace_back(entry);
  }
  return list;
}

}  // namespace
}  // namespace capstan

using namespace capstan;  // NOLINT(google-build-using-namespace): the entry points are global

int32_t capstan_apply(int64_t executor, int64_t tape, int32_t opcode, const int64_t* inputs,
                      int32_t input_count, const int64_t* ints, int32_t int_count,
                      const double* floats, int32_t float_count, int64_t* results,
                      int32_t result_count) {
  return on_executor(
      "capstan_apply", executor, [&] { return array_op(opcode).name; },
      [&](Client& client) {
        const ArrayOp& op = array_op(opcode);
        const auto handles = checked_array(inputs, input_count, "inputs");
        const Attributes attributes = checked_attributes(ints, int_count, floats, float_count);
        const auto out = checked_array(results, result_count, "results");
        if (tape == CAPSTAN_NOW) {
          return client.hand_out(out, [&] {
            return client.session().apply(op, client.tensors(handles), attributes, out.size());
          });
        }
        Tape& target = client.tape(tape);
        Recording& recording = *target.recording;
        recording.all_or_nothing([&] {
          const Values values =
              recording.graph().apply(op, client.operands(recording, handles), attributes);
          expect_result_count(op, values.size(), out.size());
          in_context([&] { return op.name; }, [&] { client.hand_out(target, values, out); });
        });
      });
}

int32_t capstan_describe_provider(int64_t executor, int32_t opcode, const int64_t* inputs,
                                  int32_t input_count, char** name) {
  return describe("capstan_describe_provider", executor, name, [&](Client& client) {
    const auto handles = checked_array(inputs, input_count, "inputs");
    return std::string(client.session().provider_of(array_op(opcode), client.tensors(handles)));
  });
}

int32_t capstan_assign(int64_t executor, int64_t tape, int64_t target, int64_t source) {
  return on_executor("capstan_assign", executor, [&](Client& client) {
    if (tape == CAPSTAN_NOW)
      return client.session().assign(client.tensor(target), client.tensor(source));
    Recording& recording = *client.tape(tape).recording;
    recording.assign(client.tensor(target), client.operand(recording, source));
  });
}

int32_t capstan_update(int64_t executor, int32_t opcode, int64_t target, int64_t operand) {
  return on_executor("capstan_update", executor, [&](Client& client) {
    client.session().update(array_op(opcode), client.tensor(target), client.tensor(operand));
  });
}

int32_t capstan_set_seed(int64_t executor, int64_t seed) {
  return on_executor("capstan_set_seed", executor,
                     [&](Client& client) { client.session().set_seed(seed); });
}

int32_t capstan_describe_ops(char** json) {
  return guarded("capstan_describe_ops", [&] {
    expect_pointer(json, "json");
    Json::Array table;
    for (const ArrayOp& op : all_array_ops()) {
      table.emplace_back(Json::Object{{"code", op.code},
                                      {"name", op.name},
                                      {"doc", op.doc},
                                      {"inputs", describe_parameters(op.inputs)},
                                      {"ints", describe_parameters(op.ints, true)},
                                      {"floats", describe_parameters(op.floats)},
                                      {"results", describe_parameters(op.results)}});
    }
    *json = export_string(Json(table).text());
  });
}

int32_t capstan_tape_create(int64_t executor, int64_t* tape) {
  return create_tape("capstan_tape_create", executor, true, tape);
}

int32_t capstan_tape_create_once(int64_t executor, int64_t* tape) {
  return create_tape("capstan_tape_create_once", executor, false, tape);
}

int32_t capstan_tape_keep(int64_t executor, int64_t tape, int64_t value, int64_t* tensor) {
  return create("capstan_tape_keep", executor, tensor, [&](Client& client) {
    Recording& recording = *client.tape(tape).recording;
    return recording.keep(client.operand(recording, value));
  });
}

int32_t capstan_tape_gradients(int64_t executor, int64_t tape, int64_t loss, const int64_t* inputs,
                               int32_t count, int64_t* gradients) {
  return on_executor("capstan_tape_gradients", executor, [&](Client& client) {
    Tape& target = client.tape(tape);
    Recording& recording = *target.recording;
    const auto out = checked_array(gradients, count, "gradients");
    const Value objective = client.operand(recording, loss);
    Values variables;
    for (const int64_t handle : checked_array(inputs, count, "inputs")) {
      const Value* const value = client.value_of(recording, handle);
      variables.push_back(value != nullptr ? *value : recording.last_read(client.tensor(handle)));
    }
    Values found = capstan::gradients(objective, variables);
    for (size_t i = 0; i < found.size(); ++i) {
      if (!found[i].present()) found[i] = full(recording.graph(), variables[i].type(), 0);
    }
    client.hand_out(target, found, out);
  });
}

int32_t capstan_tape_run(int64_t executor, int64_t tape) {
  return on_executor("capstan_tape_run", executor,
                     [&](Client& client) { client.tape(tape).recording->run(); });
}

int32_t capstan_tape_describe(int64_t executor, int64_t tape, char** text) {
  return describe("capstan_tape_describe", executor, text,
                  [&](Client& client) { return client.tape(tape).recording->describe(); });
}
