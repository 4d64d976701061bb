#include <initializer_list>
#include <string>
#include <utility>

#include "fuzz/seeds.h"
#include "support/text.h"

namespace capstan::test::fuzz {
namespace {

Bytes bytes_of(const std::string& text) { return {text.begin(), text.end()}; }

}  // namespace

Seeds safetensors_seeds() {
  struct Code {
    const char* name;
    int bytes;
  };
  Seeds seeds{bytes_of("{}"), bytes_of(R"({"__metadata__":null})")};
  for (const auto [name, bytes] : std::initializer_list<Code>{{"F32", 4},
                                                              {"F64", 8},
                                                              {"C64", 8},
                                                              {"I32", 4},
                                                              {"I64", 8},
                                                              {"U8", 1},
                                                              {"BOOL", 1},
                                                              {"F16", 2},
                                                              {"BF16", 2}}) {
    const std::string header = fmt::format(
        R"({{"w\u00e9":{{"dtype":"{0}","shape":[2,3],"data_offsets":[0,{1}],"note":{{"a":-1.5}}}},)"
        R"("__metadata__":{{"format":"pt","\n":"\ud83d\ude00"}},)"
        R"("none":{{"dtype":"{0}","shape":[0,2147483647],"data_offsets":[{1},{1}]}},)"
        R"("b":{{"data_offsets":[{1},{2}],"shape":[],"dtype":"U8"}}}})",
        name, 6 * bytes, (6 * bytes) + 1);
    const std::string data((6 * bytes) + 1, '\x3f');
    seeds.push_back(bytes_of(fmt::format("{}{}{}", header, '\0', data)));
    append(seeds.emplace_back(), uint64_t{header.size()});
    for (const char byte : header + data) seeds.back().push_back(byte);
  }
  return seeds;
}

Seeds matrix_market_seeds() {
  Seeds seeds;
  for (const auto& [field, value] : std::initializer_list<std::pair<const char*, const char*>>{
           {"real", " -1.25e-3"}, {"integer", " 7"}, {"complex", " 2. 0"}, {"pattern", ""}}) {
    for (const std::string symmetry : {"general", "symmetric", "skew-symmetric", "hermitian"}) {
      const std::string banner = fmt::format("%%MatrixMarket matrix {{}} {} {}", field, symmetry);
      seeds.push_back(bytes_of(fmt::format(fmt::runtime(banner), "coordinate") +
                               fmt::format("\n% note\n\n3 3 3\n2 1{0}\n3 2{0}\n2 1{0}\n", value)));
      std::string array = fmt::format(fmt::runtime(banner), "array") + "\r\n2 2\r\n";
      const int count = symmetry == "general" ? 4 : symmetry == "skew-symmetric" ? 1 : 3;
      for (int i = 0; i < count; ++i) array += fmt::format("{}\r\n", value);
      seeds.push_back(bytes_of(array));
    }
  }
  seeds.push_back(bytes_of(
      "%%MatrixMarket matrix coordinate real general\n2 2147483647 4\n1 2147483647 nan\n2 1 -inf\n"
      "2 2 4.9e-324\n2 3 1.7976931348623157D+308"));
  return seeds;
}

}  // namespace capstan::test::fuzz
