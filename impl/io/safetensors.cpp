#include "io/safetensors.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/sizes.h"
#include "io/json.h"

namespace capstan {
namespace {

constexpr const char* kMetadataKey = "__metadata__";
constexpr size_t kLengthBytes = sizeof(uint64_t);
// By dtype. The format has no complex128.
constexpr std::array<std::string_view, kDTypes.size()> kCodes{"F32", "F64", "C64",  "",    "I32",
                                                              "I64", "U8",  "BOOL", "F16", "BF16"};

template <class... Arguments>
[[noreturn]] void damaged(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  fail(Status::kMalformedFile, pattern, std::forward<Arguments>(arguments)...);
}

// One value of an entry, which is of use only as a string or as a list of sizes.
struct Field {
  std::optional<std::string> text;
  std::optional<std::vector<int64_t>> sizes;
};

// A tensor's description, or the metadata.
using Entry = std::map<std::string, Field>;

Metadata read_metadata(const Entry& entry) {
  Metadata metadata;
  for (const auto& [key, field] : entry) {
    if (!field.text) damaged("{} has {}, which is not a string", kMetadataKey, quote(key));
    metadata.emplace(key, *field.text);
  }
  return metadata;
}

std::vector<int64_t> read_sizes(Entry& entry, const char* name) {
  std::optional<std::vector<int64_t>>& sizes = entry[name].sizes;
  if (!sizes) damaged("its {} is missing, or not a list of sizes", name);
  return std::move(*sizes);
}

DType read_dtype(Entry& entry) {
  const std::optional<std::string>& code = entry["dtype"].text;
  if (!code) damaged("its dtype is missing, or not a string");
  const auto known = std::ranges::find(kCodes, *code) - kCodes.begin();
  if (code->empty() || known == std::ssize(kCodes))
    fail(Status::kWrongDType, "its dtype {} is not one of Capstan's", quote(*code));
  return static_cast<DType>(known);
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

TensorRecord read_record(const std::string& name, Entry& entry, uint64_t start) {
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

// Makes a record of each entry as it ends. io/json.h says why no document is built.
class HeaderReader final : public nlohmann::json_sax<nlohmann::json> {
 public:
  HeaderReader(SafetensorsIndex& index, uint64_t start) : index_(index), start_(start) {}

  bool start_object(size_t /*size*/) override {
    if (depth_ >= kInEntry) unusable();
    return descend();
  }

  bool start_array(size_t /*size*/) override {
    if (depth_ == kInEntry) {
      field_->sizes.emplace();
    } else if (depth_ == kInHeader) {
      field_ = &entry_[""];  // refused when it ends, unless it is too deep first
    } else {
      unusable();
    }
    return descend();
  }

  bool end_object() override {
    if (--depth_ == kInHeader) end_entry();
    return true;
  }

  bool end_array() override { return --depth_ != kInHeader || unusable(); }

  bool key(std::string& name) override {
    const bool is_new = depth_ == kInHeader ? names_.insert(name).second
                                            : depth_ > kInEntry || !entry_.contains(name);
    if (!is_new) damaged("the header has the key {} twice", quote(name));
    if (depth_ == kInHeader) name_ = name;
    if (depth_ == kInEntry) field_ = &entry_[name];
    return true;
  }

  bool string(std::string& value) override {
    if (depth_ != kInEntry) return unusable();
    field_->text = value;
    return true;
  }

  bool number_unsigned(uint64_t value) override {
    if (depth_ <= kInEntry || !field_->sizes || value > INT64_MAX) return unusable();
    field_->sizes->push_back(static_cast<int64_t>(value));
    return true;
  }

  bool null() override { return (depth_ == kInHeader && name_ == kMetadataKey) || unusable(); }
  bool boolean(bool /*value*/) override { return unusable(); }
  bool number_integer(int64_t /*value*/) override { return unusable(); }
  bool number_float(double /*value*/, const std::string& /*digits*/) override { return unusable(); }
  bool binary(binary_t& /*value*/) override { return unusable(); }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    damaged("the header is not valid JSON, at its byte {}", position);
  }

 private:
  static constexpr int kInHeader = 1;
  static constexpr int kInEntry = 2;
  static constexpr int kInField = 3;

  bool descend() {
    if (++depth_ > kInField) damaged("the header is nested too deeply");
    return true;
  }

  // A field may hold anything, until it is needed.
  bool unusable() {
    if (depth_ < kInHeader) damaged("the header is not a JSON object");
    if (depth_ == kInHeader) damaged("the header's {} is not an object", quote(name_));
    field_->sizes.reset();
    return true;
  }

  void end_entry() {
    if (name_ == kMetadataKey) {
      index_.metadata = read_metadata(entry_);
    } else {
      index_.tensors.push_back(in_context([&] { return text("tensor {}", quote(name_)); },
                                          [&] { return read_record(name_, entry_, start_); }));
    }
    entry_.clear();
  }

  SafetensorsIndex& index_;
  uint64_t start_;  // of the tensors' bytes
  int depth_ = 0;
  std::set<std::string> names_;
  std::string name_;
  Entry entry_;
  Field* field_ = nullptr;
};

// Names the files that are most often given by mistake, from their first 8 bytes.
void refuse_known_strangers(std::string_view start) {
  if (start.starts_with("PK\3\4"))
    damaged("it is a zip file, such as PyTorch's .pt or .bin, and not safetensors");
  if (start == "version ")
    damaged("it is a Git LFS pointer to the file: fetch that with `git lfs pull`");
}

std::string read_header(const ByteSource& source) {
  if (source.size < kLengthBytes)
    damaged("a file of {} bytes is too short to be safetensors", source.size);
  uint64_t length = 0;
  source.read(0, kLengthBytes, &length);
  if (length > source.size - kLengthBytes) {
    refuse_known_strangers({reinterpret_cast<const char*>(&length), kLengthBytes});
    damaged("the header claims {} bytes of a file of {}: it is truncated, or not safetensors",
            length, source.size);
  }
  if (length > kMaxHeaderBytes)
    fail(Status::kLimitExceeded, "a header of {} bytes is over the limit of {}", length,
         kMaxHeaderBytes);
  std::string header(length, ' ');
  source.read(kLengthBytes, length, header.data());
  return header;
}

}  // namespace

SafetensorsIndex read_safetensors_index(const ByteSource& source) {
  const std::string header = read_header(source);
  const uint64_t start = kLengthBytes + header.size();
  SafetensorsIndex index;
  HeaderReader reader(index, start);
  nlohmann::json::sax_parse(header, &reader);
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
  Json::Object header;
  if (!metadata.empty()) header.emplace(kMetadataKey, Json::object(metadata));
  uint64_t end = 0;
  for (const TensorRecord& tensor : tensors) {
    check_tensor_name(tensor.name);
    const std::string_view code = kCodes[static_cast<size_t>(tensor.dtype)];
    if (code.empty())
      fail(Status::kWrongDType, "tensor {}: safetensors cannot hold {}", quote(tensor.name),
           name_of(tensor.dtype));
    const uint64_t begin = std::exchange(end, end + bytes_of(tensor));
    header.emplace(tensor.name, Json::Object{{"dtype", code},
                                             {"shape", Json::array(tensor.shape)},
                                             {"data_offsets", Json::Array{begin, end}}});
  }
  std::string json = Json(header).text();
  const auto length = static_cast<uint64_t>(round_up(std::ssize(json), kLengthBytes));
  if (length > kMaxHeaderBytes)
    fail(Status::kLimitExceeded, "a header of {} bytes is over the limit of {}", length,
         kMaxHeaderBytes);
  json.resize(length, ' ');
  return json.insert(0, reinterpret_cast<const char*>(&length), kLengthBytes);
}

void check_text(std::string_view what, const std::string& value) {
  if (!is_utf8(value)) fail(Status::kInvalidArgument, "{} {} is not UTF-8", what, quote(value));
}

void check_tensor_name(const std::string& name) {
  check_text("the name", name);
  if (name == kMetadataKey) fail(Status::kInvalidArgument, "the name {} is reserved", kMetadataKey);
}

}  // namespace capstan
