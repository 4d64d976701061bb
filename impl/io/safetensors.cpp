#include "io/safetensors.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/sizes.h"

namespace capstan {
namespace {

using Json = nlohmann::json;

constexpr const char* kMetadataKey = "__metadata__";
constexpr size_t kLengthBytes = sizeof(uint64_t);
// By dtype. The format has no complex128.
constexpr std::array<std::string_view, kDTypes.size()> kCodes{"F32", "F64", "C64",  "",    "I32",
                                                              "I64", "U8",  "BOOL", "F16", "BF16"};

template <class... Arguments>
[[noreturn]] void damaged(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  fail(Status::kMalformedFile, pattern, std::forward<Arguments>(arguments)...);
}

// A first pass, for what a parsed document would hide or choke on: repeated keys and deep nesting.
class HeaderScreen final : public nlohmann::json_sax<Json> {
 public:
  bool start_object(size_t /*size*/) override { return descend(); }
  bool start_array(size_t /*size*/) override { return descend(); }
  bool end_object() override { return ascend(); }
  bool end_array() override { return ascend(); }

  bool key(std::string& name) override {
    if (!keys_.back().insert(name).second) damaged("the header has the key {} twice", quote(name));
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    damaged("the header is not valid JSON, at its byte {}", position);
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*value*/) override { return true; }
  bool number_unsigned(uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*digits*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }

 private:
  bool descend() {
    if (keys_.size() == 3) damaged("the header is nested too deeply");
    keys_.emplace_back();
    return true;
  }

  bool ascend() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
};

// Returns it, and where the tensors' bytes start.
std::pair<Json, uint64_t> read_header(const ByteSource& source) {
  if (source.size < kLengthBytes)
    damaged("a file of {} bytes is too short to be safetensors", source.size);
  uint64_t length = 0;
  source.read(0, kLengthBytes, &length);
  if (length > source.size - kLengthBytes) {
    damaged("the header claims {} bytes of a file of {}: it is truncated, or not safetensors",
            length, source.size);
  }
  if (length > kMaxHeaderBytes)
    fail(Status::kLimitExceeded, "a header of {} bytes is over the limit of {}", length,
         kMaxHeaderBytes);
  std::string header(length, ' ');
  source.read(kLengthBytes, length, header.data());
  HeaderScreen screen;
  Json::sax_parse(header, &screen);
  Json parsed = Json::parse(header);
  if (!parsed.is_object()) damaged("the header is not a JSON object");
  return {std::move(parsed), kLengthBytes + length};
}

Metadata read_metadata(const Json& entry) {
  if (entry.is_null()) return {};
  if (!entry.is_object()) damaged("{} is not an object", kMetadataKey);
  for (const auto& item : entry.items()) {
    if (!item.value().is_string())
      damaged("{} has {}, which is not a string", kMetadataKey, quote(item.key()));
  }
  return entry.get<Metadata>();
}

std::vector<int64_t> read_sizes(const Json& entry, const char* field) {
  const auto list = entry.find(field);
  const auto is_size = [](const Json& value) {
    return value.is_number_unsigned() && value.get<uint64_t>() <= INT64_MAX;
  };
  if (list == entry.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_size)) {
    damaged("its {} is missing, or not a list of sizes", field);
  }
  return list->get<std::vector<int64_t>>();
}

DType read_dtype(const Json& entry) {
  const auto field = entry.find("dtype");
  if (field == entry.end() || !field->is_string()) damaged("its dtype is missing, or not a string");
  const auto& code = field->get_ref<const std::string&>();
  const auto* const known = std::ranges::find(kCodes, code);
  if (code.empty() || known == kCodes.end())
    fail(Status::kWrongDType, "its dtype {} is not one of Capstan's", quote(code));
  return static_cast<DType>(known - kCodes.begin());
}

// UINT64_MAX if it is larger than any file.
uint64_t bytes_of(const TensorRecord& tensor) {
  if (std::ranges::count(tensor.shape, 0) > 0) return 0;
  uint64_t bytes = element_bytes(tensor.dtype);
  for (const int64_t extent : tensor.shape) {
    if (bytes > UINT64_MAX / static_cast<uint64_t>(extent)) return UINT64_MAX;
    bytes *= static_cast<uint64_t>(extent);
  }
  return bytes;
}

TensorRecord read_record(const std::string& name, const Json& entry, uint64_t start) {
  TensorRecord tensor{name, read_dtype(entry), read_sizes(entry, "shape")};
  const std::vector<int64_t> range = read_sizes(entry, "data_offsets");
  if (range.size() != 2 || range[1] < range[0])
    damaged("its data_offsets are not a start and an end");
  if (std::cmp_not_equal(bytes_of(tensor), range[1] - range[0])) {
    damaged(
        "its shape and dtype take {} bytes, which do not match the {} bytes of its data_offsets",
        bytes_of(tensor) == UINT64_MAX ? "too many" : text("{}", bytes_of(tensor)),
        range[1] - range[0]);
  }
  tensor.offset = start + static_cast<uint64_t>(range[0]);
  return tensor;
}

}  // namespace

SafetensorsIndex read_safetensors_index(const ByteSource& source) {
  const auto [header, start] = read_header(source);
  SafetensorsIndex index;
  for (const auto& item : header.items()) {
    if (item.key() == kMetadataKey) {
      index.metadata = read_metadata(item.value());
    } else {
      index.tensors.push_back(
          in_context([&] { return text("tensor {}", quote(item.key())); },
                     [&, first = start] { return read_record(item.key(), item.value(), first); }));
    }
  }
  std::ranges::sort(index.tensors, {}, [](const TensorRecord& tensor) {
    return std::pair(tensor.offset, bytes_of(tensor));
  });
  uint64_t end = start;
  for (const TensorRecord& tensor : index.tensors) {
    if (tensor.offset != end) {
      damaged("tensor {}: its data_offsets {}", quote(tensor.name),
              tensor.offset < end ? "overlap another's" : "leave a gap before it");
    }
    if (bytes_of(tensor) > source.size - end)
      damaged("tensor {}: the file is truncated before its end", quote(tensor.name));
    end += bytes_of(tensor);
  }
  if (end != source.size) damaged("the file has {} bytes after its last tensor", source.size - end);
  return index;
}

std::string lay_out_safetensors(std::vector<TensorRecord>& tensors, const Metadata& metadata) {
  // Widest first, so that each is aligned for a reader that maps the file.
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const TensorRecord& tensor) { return element_bytes(tensor.dtype); });
  Json header = Json::object();
  if (!metadata.empty()) header[kMetadataKey] = metadata;
  uint64_t end = 0;
  for (const TensorRecord& tensor : tensors) {
    check_tensor_name(tensor.name);
    const std::string_view code = kCodes[static_cast<size_t>(tensor.dtype)];
    if (code.empty())
      fail(Status::kWrongDType, "tensor {}: safetensors cannot hold {}", quote(tensor.name),
           name_of(tensor.dtype));
    const uint64_t begin = std::exchange(end, end + bytes_of(tensor));
    header[tensor.name] = {
        {"dtype", code}, {"shape", tensor.shape}, {"data_offsets", {begin, end}}};
  }
  std::string json = header.dump();
  const auto length = static_cast<uint64_t>(round_up(std::ssize(json), kLengthBytes));
  if (length > kMaxHeaderBytes)
    fail(Status::kLimitExceeded, "a header of {} bytes is over the limit of {}", length,
         kMaxHeaderBytes);
  json.resize(length, ' ');
  return json.insert(0, reinterpret_cast<const char*>(&length), kLengthBytes);
}

void check_text(std::string_view what, const std::string& value) {
  try {
    std::ignore = Json(value).dump();
  } catch (const Json::type_error&) {
    fail(Status::kInvalidArgument, "{} {} is not UTF-8", what, quote(value));
  }
}

void check_tensor_name(const std::string& name) {
  check_text("the name", name);
  if (name == kMetadataKey) fail(Status::kInvalidArgument, "the name {} is reserved", kMetadataKey);
}

}  // namespace capstan
