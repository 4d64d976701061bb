#pragma once

#include <map>
#include <string>

#include "graph/optimizer.h"
#include "io/file.h"
#include "io/safetensors.h"

namespace capstan {

// The contents of a safetensors file.
struct Archive {
  std::map<std::string, TypedTensor> tensors;
  Metadata metadata;
};

Archive read_archive(Session& session, const ByteSource& source);
void write_archive(const Archive& archive, const std::string& path);

// The layer's tensors themselves.
Archive state_of(const Layer& layer);
// Copies. With an optimiser, also its state and the random generator's.
Archive make_checkpoint(Session& session, const Layer& layer, Optimizer* optimizer);
// Changes nothing unless it can restore everything.
void restore_checkpoint(Session& session, const Archive& archive, const Layer& layer,
                        Optimizer* optimizer, bool allow_extra);

}  // namespace capstan
