// What is worked out once from frozen weights, and again only when one of them changes.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "graph/recording.h"

namespace capstan {

struct Prepared {
  Dims structure;  // of the graph that makes it
  std::vector<std::weak_ptr<Buffer>> sources;
  std::vector<uint64_t> changes;  // of each source, when the results were last made
  std::vector<TypedTensor> results;
};

// A frozen buffer owns what has been prepared from it, so tapes of any shape share one copy.
struct Frozen {
  std::vector<std::shared_ptr<Prepared>> prepared;  // oldest first
};

void set_frozen(Buffer& buffer, bool frozen);
// Nothing counts the changes to memory that the caller can write to.
inline bool is_steady(const Buffer& buffer) { return buffer.frozen && !buffer.is_exposed(); }

// One tape's means of keeping a Prepared up to date.
class Preparation {
 public:
  explicit Preparation(Session& session) : session_(session), recording_(session, false) {}

  Graph& graph() { return recording_.graph(); }
  // The tensor must be steady.
  Value read(const TypedTensor& tensor);
  Value table(const Type& type, const void* data);
  // Finds or allocates a tensor for each value. At least one tensor must have been read.
  const std::vector<TypedTensor>& keep(const Values& values);

  bool is_steady() const;
  void refresh();

 private:
  Session& session_;
  Recording recording_;
  std::vector<std::shared_ptr<Buffer>> sources_;
  std::shared_ptr<Prepared> prepared_;
};

}  // namespace capstan
