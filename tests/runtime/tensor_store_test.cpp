// Loading, reading, naming and freeing tensors.
#include <capstan.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/catch.h"
#include "support/checks.h"
#include "support/executor.h"

namespace capstan::test {
namespace {

Values hashed_uniform(uint32_t count, double scale, int32_t seed) {
  Values values;
  for (uint32_t i = 0; i < count; ++i) {
    uint32_t s = i ^ static_cast<uint32_t>(seed);
    s = (s ^ (s >> 16U)) * 0x7FEB352DU;
    s = (s ^ (s >> 15U)) * 0x846CA68BU;
    s ^= s >> 16U;
    values.push_back(static_cast<float>(((s / 4294967295.0 * 2) - 1) * scale));
  }
  return values;
}

TEST_CASE("a tensor reads back with the bits it was loaded with", "[runtime]") {
  Executor executor;
  const Tensors tensors{
      {"odd", {{5}, {-0.F, 1e-40F, INFINITY, std::bit_cast<float>(0x7FC12345U), 1}}},
      {"scalar", filled({}, 3)},
      {"deep", filled(Shape(CAPSTAN_MAX_RANK, 2), 4)},
      {"empty", filled({3, 0}, 0)}};
  executor.load(tensors);
  CHECK(executor.holds(tensors));
}

TEST_CASE("pointers may be null where nothing is behind them", "[runtime]") {
  const Executor executor;
  float value = 5;
  const Shape empty{0, CAPSTAN_MAX_ELEMENTS};
  CHECK(load_tensor_h2d(executor.handle(), "scalar", &value, 0, nullptr) == CAPSTAN_OK);
  CHECK(load_tensor_h2d(executor.handle(), "empty", nullptr, 2, empty.data()) == CAPSTAN_OK);
  CHECK(retrieve_tensor_d2h_into(executor.handle(), "empty", nullptr) == CAPSTAN_OK);
  CHECK(init_random_uniform(executor.handle(), "empty", 1, 1) == CAPSTAN_OK);
  CHECK(executor.names() == "empty,scalar");
}

TEST_CASE("a name can come back in another shape", "[runtime]") {
  Executor executor;
  Random random(1);
  for (const Shape& shape : std::vector<Shape>{{2, 3}, {3, 2}, {1000}, {}, {0}, {7}}) {
    const Tensors tensors{{"x", uniform(shape, random)}};
    executor.load(tensors);
    CHECK(executor.holds(tensors));
    executor.run("ZERO_GRAD x");
  }
}

TEST_CASE("names are listed in order, and freeing removes them", "[runtime]") {
  Executor executor;
  CHECK(executor.names().empty());
  for (const char* name : {"b", "é", "a,z", "B", "a"}) executor.load(name, filled({}, 1));
  CHECK(executor.names() == "B,a,a,z,b,é");
  executor.free("a,z");
  executor.free("never loaded");
  CHECK(executor.names() == "B,a,b,é");
}

TEST_CASE("a tape may use any name", "[runtime]") {
  Executor executor;
  for (const std::string& name : std::vector<std::string>{
           "重み 🙂", "a,b", "%s{}\"\n", "_grad", std::string(CAPSTAN_MAX_NAME_BYTES, 'n')}) {
    executor.load(name, filled({2}, 1));
    executor.run(encode({{&opcode_named("FILL"), {name, "7"}}}));
    CHECK(executor.read(name) == Values{7, 7});
  }
}

TEST_CASE("executors do not share tensors", "[runtime]") {
  Executor first;
  Executor second;
  first.load("x", filled({2}, 1));
  second.load("x", filled({3}, 5));
  first.run("ADD x x x");
  second.run("ADD x x x");
  CHECK(first.read("x") == Values{2, 2});
  CHECK(second.read("x") == Values{10, 10, 10});
}

TEST_CASE("a zeroed tensor can be read, reloaded and randomised", "[runtime]") {
  Executor executor;
  executor.load({{"x", filled({37}, 1)}, {"y", filled({37}, 2)}});
  executor.run("ZERO_GRAD x");
  CHECK(executor.read("x") == Values(37, 0));

  executor.run("ZERO_GRAD x");
  executor.load("x", filled({37}, 3));
  executor.run("ADD_INTO y x");
  CHECK(executor.read("x") == Values(37, 5));

  executor.run("ZERO_GRAD x");
  require_ok(init_random_uniform(executor.handle(), "x", 1, 9));
  check_near(executor.read("x"), hashed_uniform(37, 1, 9), 0x1p-22F);
}

TEST_CASE("init_random_uniform follows the protocol's hash", "[runtime]") {
  for (Executor& executor : executor_per_target()) {
    for (const int32_t count : {1, 7, 33, 100003}) {
      for (const int32_t seed : {0, 42, -1, INT32_MIN}) {
        CAPTURE(executor.describe(), count, seed);
        executor.load("x", filled({count}, NAN));
        require_ok(init_random_uniform(executor.handle(), "x", 0.3F, seed));
        // Four roundings of values up to the scale.
        check_near(executor.read("x"), hashed_uniform(static_cast<uint32_t>(count), 0.3F, seed),
                   0.3F * 0x1p-22F);
      }
    }
  }
}

TEST_CASE("add_pointers adds exactly as many elements as it is told", "[runtime]") {
  for (int32_t count = 0; count <= 67; ++count) {
    CAPTURE(count);
    Values dest(70, 1);
    const Values source(70, 2);
    Values expected = dest;
    std::fill_n(expected.begin() + 1, count, 3);
    CHECK(add_pointers(&dest[1], &source[2], count) == CAPSTAN_OK);
    CHECK(dest == expected);
  }
  Values doubled(19, 4);
  CHECK(add_pointers(doubled.data(), doubled.data(), 19) == CAPSTAN_OK);
  CHECK(doubled == Values(19, 8));
  CHECK(add_pointers(nullptr, nullptr, 0) == CAPSTAN_OK);
}

}  // namespace
}  // namespace capstan::test
