#pragma once

#include <map>

#include "engine/graph/graph.h"
#include "engine/onnx/message_walker.h"
#include "engine/onnx/weight_sources.h"

namespace onnx {
class TensorProto;
}

namespace twinfer::engine {

/// Makes constants from TensorProtos. A large one stays in its source until it is needed.
class TensorReader {
 public:
  TensorReader(MessageWalker& walker, const WeightSources& sources, Allocator& allocator);

  /// Gives `value` the tensor's name too, if it has none.
  void read(ByteRange range, Value& value) const;
  /// Makes `value` the constant that the caller supplies under its name. False if there is none.
  bool read_supplied(Value& value) const;

  [[nodiscard]] MessageWalker& walker() const { return walker_; }
  [[nodiscard]] Allocator& allocator() const { return allocator_; }

 private:
  using Fill = std::function<void(std::span<std::byte>)>;
  void defer(Value& value, ElementType type, const Shape& shape, const Fill& fill) const;
  [[nodiscard]] Fill external_data(const onnx::TensorProto& proto, size_t bytes) const;

  MessageWalker& walker_;
  const WeightSources& sources_;
  Allocator& allocator_;
  std::map<std::string_view, size_t> supplied_;
};

}  // namespace twinfer::engine
