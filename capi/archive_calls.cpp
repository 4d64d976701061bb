// The entry points for archives and checkpoints.
#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "capstan_model.h"
#include "client.h"
#include "entry.h"
#include "graph/archive.h"
#include "graph/optimizer.h"
#include "graph/session.h"
#include "io/file.h"
#include "io/json.h"
#include "io/safetensors.h"

namespace capstan {
namespace {

static_assert(kMaxHeaderBytes == CAPSTAN_MAX_HEADER_BYTES);

uint64_t checked_size(int64_t size, const char* parameter) {
  if (size < 0) fail(Status::kInvalidArgument, "{} is negative: {}", parameter, size);
  return static_cast<uint64_t>(size);
}

Optimizer* optimizer_or_none(Client& client, int64_t handle) {
  return handle != 0 ? client.optimizer(handle).get() : nullptr;
}

}  // namespace
}  // namespace capstan

using namespace capstan;  // NOLINT(google-build-using-namespace): the entry points are global

int32_t capstan_archive_create(int64_t executor, int64_t* archive) {
  return create("capstan_archive_create", executor, archive, [](Client&) { return Archive(); });
}

int32_t capstan_archive_read_path(int64_t executor, const char* path, int64_t* archive) {
  return create("capstan_archive_read_path", executor, archive, [&](Client& client) {
    return at_path(path, [&] { return read_archive(client.session(), bytes_in_file(path)); });
  });
}

int32_t capstan_archive_read_memory(int64_t executor, const void* data, int64_t bytes,
                                    int64_t* archive) {
  return create("capstan_archive_read_memory", executor, archive, [&](Client& client) {
    if (bytes > 0) expect_pointer(data, "data");
    return read_archive(client.session(), bytes_in_memory(data, checked_size(bytes, "bytes")));
  });
}

int32_t capstan_archive_read_descriptor(int64_t executor, int32_t descriptor, int64_t offset,
                                        int64_t bytes, int64_t* archive) {
  return create("capstan_archive_read_descriptor", executor, archive, [&](Client& client) {
    return read_archive(client.session(),
                        bytes_in_descriptor(descriptor, checked_size(offset, "offset"),
                                            checked_size(bytes, "bytes")));
  });
}

int32_t capstan_archive_write(int64_t executor, int64_t archive, const char* path) {
  return on_executor("capstan_archive_write", executor, [&](Client& client) {
    const Archive& written = client.archive(archive);
    at_path(path, [&] { write_archive(written, path); });
  });
}

int32_t capstan_archive_put(int64_t executor, int64_t archive, const char* name, int64_t tensor) {
  return on_executor("capstan_archive_put", executor, [&](Client& client) {
    client.archive(archive).tensors.insert_or_assign(checked_tensor_name(name),
                                                     client.tensor(tensor));
  });
}

int32_t capstan_archive_get(int64_t executor, int64_t archive, const char* name, int64_t* tensor) {
  return create("capstan_archive_get", executor, tensor, [&](Client& client) {
    const auto& tensors = client.archive(archive).tensors;
    const auto found = tensors.find(std::string(checked_name(name)));
    if (found == tensors.end())
      fail(Status::kUnknownTensor, "the archive has no tensor {}", quote(name));
    return found->second;
  });
}

int32_t capstan_archive_names(int64_t executor, int64_t archive, char** json) {
  return describe("capstan_archive_names", executor, json, [&](Client& client) {
    Json::Array names;
    for (const auto& [name, tensor] : client.archive(archive).tensors) names.emplace_back(name);
    return Json(names).text();
  });
}

int32_t capstan_archive_set_metadata(int64_t executor, int64_t archive, const char* key,
                                     const char* value) {
  return on_executor("capstan_archive_set_metadata", executor, [&](Client& client) {
    Metadata& metadata = client.archive(archive).metadata;
    expect_pointer(key, "key");
    if (value == nullptr) {
      metadata.erase(key);
      return;
    }
    check_text("the key", key);
    check_text("the value", value);
    metadata.insert_or_assign(key, value);
  });
}

int32_t capstan_archive_metadata(int64_t executor, int64_t archive, char** json) {
  return describe("capstan_archive_metadata", executor, json, [&](Client& client) {
    return Json::object(client.archive(archive).metadata).text();
  });
}

int32_t capstan_checkpoint_create(int64_t executor, int64_t layer, int64_t optimizer,
                                  int64_t* archive) {
  return create("capstan_checkpoint_create", executor, archive, [&](Client& client) {
    return make_checkpoint(client.session(), *client.layer(layer),
                           optimizer_or_none(client, optimizer));
  });
}

int32_t capstan_checkpoint_restore(int64_t executor, int64_t archive, int64_t layer,
                                   int64_t optimizer, bool allow_extra) {
  return on_executor("capstan_checkpoint_restore", executor, [&](Client& client) {
    restore_checkpoint(client.session(), client.archive(archive), *client.layer(layer),
                       optimizer_or_none(client, optimizer), allow_extra);
  });
}
