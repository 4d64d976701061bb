#include <initializer_list>
#include <string>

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
    seeds.push_back(bytes_of(header + '\0' + data));
    append(seeds.emplace_back(), uint64_t{header.size()});
    for (const char byte : header + data) seeds.back().push_back(byte);
  }
  return seeds;
}

}  // namespace capstan::test::fuzz
