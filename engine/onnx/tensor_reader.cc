#include "engine/onnx/tensor_reader.h"

#include <bit>
#include <cstring>

#include "engine/core/message.h"
#include "onnx-ml.pb.h"

namespace twinfer::engine {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores tensors little-endian");

/// Rules and passes look into constants of up to this size.
constexpr size_t kLargestEagerBytes = 4096;

[[noreturn]] void reject_size(ElementType type, ShapeView shape, uint64_t found, const char* unit) {
  reject({"it is ", type, " ", shape, ", but holds ", found, unit});
}

/// A typed field holds each element, or pair of 4-bit ones, in at least its width, in the low
/// bytes.
template <class Field>
Tensor narrowed(const Field& field, Allocator& allocator, ElementType type, ShapeView shape) {
  const auto count = static_cast<size_t>(field.size());
  const size_t width = width_of(type);
  if (count * width != byte_size(type, element_count(shape))) {
    reject_size(type, shape, count, is_packed(type) ? " bytes" : " elements");
  }
  Tensor tensor(allocator, type, shape);
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(tensor.bytes().data() + i * width, field.data() + i, width);
  }
  return tensor;
}

Tensor from_typed_field(const onnx::TensorProto& proto, Allocator& allocator, ElementType type,
                        ShapeView shape) {
  switch (type) {
    case ElementType::float32:
      return narrowed(proto.float_data(), allocator, type, shape);
    case ElementType::float64:
      return narrowed(proto.double_data(), allocator, type, shape);
    case ElementType::int64:
      return narrowed(proto.int64_data(), allocator, type, shape);
    case ElementType::uint32:
    case ElementType::uint64:
      return narrowed(proto.uint64_data(), allocator, type, shape);
    default:
      return narrowed(proto.int32_data(), allocator, type, shape);
  }
}

}  // namespace

void read_constant(MessageWalker& walker, ByteRange range, Allocator& allocator, Value& value) {
  onnx::TensorProto proto;
  std::optional<ByteRange> raw;
  std::vector<ByteRange> packed_floats;
  walker.parse(range, proto, [&](int field, ByteRange contents) {
    if (field == onnx::TensorProto::kRawDataFieldNumber) {
      raw = contents;
    } else if (field == onnx::TensorProto::kFloatDataFieldNumber) {
      packed_floats.push_back(contents);
    } else {
      return false;
    }
    return true;
  });
  if (value.name.empty()) value.name = proto.name();

  try {
    if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
      decline({"weights in an external data file are not supported"});
    }
    const ElementType type = element_type_numbered(proto.data_type());
    const Shape shape = ShapeView(proto.dims().data(), static_cast<size_t>(proto.dims_size()));
    const size_t bytes = checked_byte_size(type, shape);
    if (!raw && !packed_floats.empty() && type == ElementType::float32) {
      // One packed run of floats has the bytes that raw data would.
      if (packed_floats.size() == 1 && proto.float_data().empty()) {
        raw = packed_floats[0];
      } else {
        walker.parse(range, proto);
      }
    }
    if (!raw) {
      value.info = TensorInfo(from_typed_field(proto, allocator, type, shape));
      return;
    }

    if (raw->size != bytes) reject_size(type, shape, raw->size, " bytes");
    value.info = TensorInfo(type, shape);
    if (bytes <= kLargestEagerBytes) {
      value.info.constant = Tensor(allocator, type, shape);
      walker.read(raw->offset, value.info.constant.bytes());
      return;
    }
    value.loader = [&source = walker.source(), &allocator, offset = raw->offset, type, shape] {
      Tensor tensor(allocator, type, shape);
      source.read(offset, tensor.bytes());
      return tensor;
    };
  } catch (...) {
    rethrow_at(compose({"tensor ", Quoted{value.name}}));
  }
}

}  // namespace twinfer::engine
