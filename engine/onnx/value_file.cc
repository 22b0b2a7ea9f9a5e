#include "engine/onnx/value_file.h"

#include "onnx-ml.pb.h"

namespace twinfer::engine {
namespace {

// From onnx-data.proto, in which a SequenceProto and an OptionalProto number their fields alike.
constexpr int kTensorField = 3;
constexpr int kSequenceField = 5;

std::vector<ByteRange> fields_numbered(int wanted, ByteRange message, MessageWalker& walker) {
  std::vector<ByteRange> found;
  onnx::StringStringEntryProto rest;
  walker.parse(message, rest, [&](int field, ByteRange contents) {
    if (field == wanted) found.push_back(contents);
    return true;
  });
  return found;
}

}  // namespace

std::optional<std::vector<Tensor>> read_value_file(const TensorReader& tensors, bool is_sequence,
                                                   bool is_optional) {
  MessageWalker& walker = tensors.walker();
  std::vector<ByteRange> ranges{{0, walker.source().size}};
  if (is_optional)
    ranges = fields_numbered(is_sequence ? kSequenceField : kTensorField, ranges[0], walker);
  if (ranges.empty()) return std::nullopt;
  if (is_sequence) ranges = fields_numbered(kTensorField, ranges[0], walker);
  std::vector<Tensor> found;
  for (const ByteRange range : ranges) {
    Value value;
    tensors.read(range, value);
    found.push_back(value.read());
  }
  return found;
}

}  // namespace twinfer::engine
