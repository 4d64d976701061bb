#include "graph/archive.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "base/error.h"

namespace capstan {
namespace {

// The tensors that a checkpoint holds. `archive`, if given, is the one that is to be restored.
Archive checkpoint_tensors(Session& session, const Layer& layer, Optimizer* optimizer,
                           const Archive* archive) {
  Archive state = state_of(layer);
  if (optimizer == nullptr) return state;
  const auto is_saved = [&](const std::string& name) {
    return archive != nullptr && archive->tensors.contains(name);
  };
  for (Optimizer::StateEntry& entry : optimizer->state(is_saved))
    state.tensors.emplace(std::move(entry.name), std::move(entry.tensor));
  state.tensors.emplace("capstan.random_state", session.generator());
  return state;
}

[[noreturn]] void refuse_optimizer(std::string_view how, const std::string& name) {
  fail(Status::kUnknownTensor,
       "the archive {} the tensor {}, so it was saved with another kind of optimiser", how,
       quote(name));
}

void expect_no_extras(const Archive& archive, const Archive& targets, bool has_optimizer) {
  for (const auto& [name, tensor] : archive.tensors) {
    if (targets.tensors.contains(name)) continue;
    if (has_optimizer && name.starts_with(kOptimizerPrefix)) refuse_optimizer("has", name);
    if (name.starts_with("capstan.")) continue;
    fail(Status::kUnknownTensor, "the model has no tensor {}, which the archive holds",
         quote(name));
  }
}

void expect_restorable(const std::string& name, const Type& saved, const Type& target) {
  const auto is_real = [](DType dtype) {
    return kind_of(dtype) == Kind::kReal || kind_of(dtype) == Kind::kHalf;
  };
  const bool converts =
      saved.dtype == target.dtype || (is_real(saved.dtype) && is_real(target.dtype));
  if (converts && saved.shape == target.shape) return;
  fail(converts ? Status::kShapeMismatch : Status::kWrongDType,
       "{} is {} in the archive but {} in the model", quote(name), saved.to_string(),
       target.to_string());
}

}  // namespace

Archive read_archive(Session& session, const ByteSource& source) {
  SafetensorsIndex index = read_safetensors_index(source);
  Archive archive{{}, std::move(index.metadata)};
  struct Piece {
    const TensorRecord* record;
    size_t first;
    std::span<uint8_t> bytes;
  };
  const auto about = [](const TensorRecord& record) {
    return [&record] { return text("tensor {}", quote(record.name)); };
  };
  std::vector<Piece> pieces;
  for (const TensorRecord& record : index.tensors) {
    const TypedTensor tensor =
        in_context(about(record), [&] { return session.allocate({record.dtype, record.shape}); });
    const std::span all(static_cast<uint8_t*>(tensor.buffer->host_memory()), tensor.type.bytes());
    for (size_t at = 0; at < all.size(); at += kTransferBytes)
      pieces.push_back({&record, at, all.subspan(at, std::min(kTransferBytes, all.size() - at))});
    archive.tensors.emplace(record.name, tensor);
  }
  const size_t shares = source.size >= kSharedTransferBytes ? pieces.size() : 1;
  session.executor().backend().for_each(shares, [&](size_t share) {
    for (size_t n = share; n < pieces.size(); n += shares) {
      const Piece& piece = pieces[n];
      in_context(about(*piece.record), [&] {
        source.read(piece.record->offset + piece.first, piece.bytes.size(), piece.bytes.data());
      });
      if (piece.record->dtype == DType::kBool) tidy_booleans(piece.bytes);
    }
  });
  return archive;
}

void write_archive(const Archive& archive, const std::string& path) {
  std::vector<TensorRecord> records;
  records.reserve(archive.tensors.size());
  for (const auto& [name, tensor] : archive.tensors)
    records.push_back({name, tensor.type.dtype, tensor.type.shape});
  const std::string header = lay_out_safetensors(records, archive.metadata);
  FileReplacement file(path);
  file.write(header.data(), header.size());
  for (const TensorRecord& record : records) {
    Buffer& buffer = *archive.tensors.at(record.name).buffer;
    file.write(buffer.host_contents(), buffer.bytes());
  }
  file.commit();
}

Archive state_of(const Layer& layer) {
  Archive archive;
  for (const auto& [name, weight] : layer.weights()) archive.tensors.emplace(name, weight->tensor);
  return archive;
}

Archive make_checkpoint(Session& session, const Layer& layer, Optimizer* optimizer) {
  Archive archive = checkpoint_tensors(session, layer, optimizer, nullptr);
  for (auto& [name, tensor] : archive.tensors) tensor = session.snapshot(tensor);
  return archive;
}

void restore_checkpoint(Session& session, const Archive& archive, const Layer& layer,
                        Optimizer* optimizer, bool allow_extra) {
  if (optimizer != nullptr && !archive.tensors.contains("capstan.learning_rate")) {
    fail(Status::kUnknownTensor,
         "the archive lacks the tensor \"capstan.learning_rate\", so it was saved without an "
         "optimiser and can restore only the model");
  }
  const Archive targets = checkpoint_tensors(session, layer, optimizer, &archive);
  std::set<const Buffer*> overwritten;
  for (const auto& [name, target] : targets.tensors) overwritten.insert(target.buffer.get());
  std::vector<std::pair<Buffer*, TypedTensor>> copies;
  for (const auto& [name, target] : targets.tensors) {
    const auto found = archive.tensors.find(name);
    if (found == archive.tensors.end() && name.starts_with(kOptimizerPrefix))
      refuse_optimizer("lacks", name);
    if (found == archive.tensors.end())
      fail(Status::kUnknownTensor, "the archive has no tensor {}", quote(name));
    const TypedTensor& saved = found->second;
    expect_restorable(name, saved.type, target.type);
    const bool usable =
        saved.type.dtype == target.type.dtype && !overwritten.contains(saved.buffer.get());
    copies.emplace_back(target.buffer.get(),
                        usable ? saved : session.copy(saved, target.type.dtype));
  }
  if (!allow_extra) expect_no_extras(archive, targets, optimizer != nullptr);
  // Whatever can fail comes first.
  for (const auto& [buffer, source] : copies) {
    if (!source.buffer->can_have_twin()) buffer->leave_twins();
  }
  for (const auto& [buffer, source] : copies) {
    if (!buffer->become_twin_of(*source.buffer)) buffer->write(source.buffer->host_contents());
  }
}

}  // namespace capstan
