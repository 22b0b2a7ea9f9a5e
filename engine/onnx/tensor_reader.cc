#include "engine/onnx/tensor_reader.h"

#include <bit>
#include <charconv>
#include <cstring>

#include "engine/onnx/rare_readers.h"
#include "engine/ops/operator.h"
#include "onnx-ml.pb.h"

namespace twinfer::engine {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores tensors little-endian");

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

uint64_t parse_count(const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) {
    reject({"the ", entry.key(), " of its external data is ", Quoted{text}, ", not a number"});
  }
  return count;
}

}  // namespace

TensorReader::TensorReader(MessageWalker& walker, const WeightSources& sources,
                           Allocator& allocator)
    : walker_(walker), sources_(sources), allocator_(allocator) {
  for (size_t i = 0; i < sources.supplied.size(); ++i) {
    if (!supplied_.emplace(sources.supplied[i].name, i).second) {
      fail(ErrorCode::invalid_argument,
           {"weight ", Quoted{sources.supplied[i].name}, " is given twice"});
    }
  }
}

void TensorReader::defer(Value& value, ElementType type, const Shape& shape,
                         const Fill& fill) const {
  checked_byte_size(type, shape);
  value.info = TensorInfo(type, shape);
  value.loader = [&allocator = allocator_, name = value.name, type, shape, fill] {
    try {
      Tensor tensor(allocator, type, shape);
      if (tensor.size() > 0) fill(tensor.bytes());
      return tensor;
    } catch (...) {
      rethrow_at(compose({"tensor ", Quoted{name}}));
    }
  };
}

bool TensorReader::read_supplied(Value& value) const {
  const auto found = supplied_.find(value.name);
  if (found == supplied_.end()) return false;
  const WeightSources::Supplied& weight = sources_.supplied[found->second];
  defer(value, weight.type, weight.shape, weight.read);
  return true;
}

TensorReader::Fill TensorReader::external_data(const onnx::TensorProto& proto, size_t bytes) const {
  std::string location;
  uint64_t offset = 0;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_count(entry);
    if (entry.key() == "length" && parse_count(entry) != bytes) {
      reject({"it takes ", bytes, " bytes, but its external data has ", Quoted{entry.value()}});
    }
  }
  if (location.empty()) reject({"its external data has no location"});
  return [&open = sources_.open_external, location, offset](std::span<std::byte> into) {
    const ByteSource file = open(location);
    if (offset > file.size || into.size() > file.size - offset) {
      reject({"external data file ", Quoted{location}, " is too short: it has ", file.size,
              " bytes, and the tensor takes ", into.size(), " from ", offset, " on"});
    }
    file.read(offset, into);
  };
}

void TensorReader::read(ByteRange range, Value& value) const {
  onnx::TensorProto proto;
  std::optional<ByteRange> raw;
  std::vector<ByteRange> packed_floats;
  walker_.parse(range, proto, [&](int field, ByteRange contents) {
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
    const ElementType type = element_type_numbered(proto.data_type());
    const Shape shape = ShapeView(proto.dims().data(), static_cast<size_t>(proto.dims_size()));
    const size_t bytes = checked_byte_size(type, shape);
    if (read_supplied(value)) {
      if (value.info.type == type && settled_shape(value.info) == shape) return;
      fail(ErrorCode::invalid_argument,
           {"it is ", type, " ", shape, ", but the weight given for it is ", value.info.type, " ",
            to_text(*value.info.shape)});
    }
    if (type == ElementType::string) {
      value.info = TensorInfo(read_strings(proto, shape, allocator_));
      return;
    }
    if (proto.data_location() == onnx::TensorProto::EXTERNAL) {
      return defer(value, type, shape, external_data(proto, bytes));
    }
    if (!raw && !packed_floats.empty() && type == ElementType::float32) {
      // One packed run of floats has the bytes that raw data would.
      if (packed_floats.size() == 1 && proto.float_data().empty()) {
        raw = packed_floats[0];
      } else {
        walker_.parse(range, proto);
      }
    }
    if (!raw) {
      value.info = TensorInfo(from_typed_field(proto, allocator_, type, shape));
      return;
    }

    if (raw->size != bytes) reject_size(type, shape, raw->size, " bytes");
    value.info = TensorInfo(type, shape);
    if (is_small(value.info)) {
      value.info.constant = Tensor(allocator_, type, shape);
      walker_.read(raw->offset, value.info.constant.bytes());
      return;
    }
    defer(value, type, shape, [&source = walker_.source(), offset = raw->offset](auto into) {
      source.read(offset, into);
    });
  } catch (...) {
    rethrow_at(compose({"tensor ", Quoted{value.name}}));
  }
}

}  // namespace twinfer::engine
