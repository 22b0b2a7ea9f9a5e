// Keeps what lies between a DequantizeLinear and a QuantizeLinear in 8 bits.
#include <numeric>

#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/fused.h"
#include "engine/ops/quantized/tensor_quantization.h"
#include "engine/passes/matching.h"

namespace twinfer::engine {
namespace {

constexpr int64_t kByteValues = 256;

/// Follows each 8-bit tensor through elementwise nodes, by computing them on all its 256 values.
class Tables {
 public:
  /// True if it has replaced the node.
  bool visit(Rewriter& rewriter, const Node& node) {
    const bool quantizes = as_quantize(&node).has_value();
    const Entry entry = as_dequantize(node.output()->producer)              ? start(rewriter, node)
                        : quantizes || node.op->has(Operator::kElementwise) ? follow(rewriter, node)
                                                                            : Entry();
    if (!entry.table || !entry.table->info.constant) return false;
    entries_.resize(rewriter.graph().values.size());
    entries_[node.output()->id] = entry;
    if (!quantizes) return false;

    const Tensor& table = entry.table->info.constant;
    if (table.type() == entry.source->info.type &&
        std::ranges::equal(table.bytes(), every_byte(rewriter, table.type()).bytes())) {
      rewriter.replace(node.output(), entry.source);
    } else {
      rewriter.redefine(quantized::kLookup, {entry.source, rewriter.graph().add_constant(table)});
    }
    return true;
  }

 private:
  struct Entry {
    Value* source = nullptr;
    Value* table = nullptr;
  };

  static Tensor every_byte(Rewriter& rewriter, ElementType type) {
    Tensor bytes(rewriter.graph().allocator(), type, Shape{kByteValues});
    std::iota(bytes.as<uint8_t>(), bytes.as<uint8_t>() + kByteValues, uint8_t{0});
    return bytes;
  }

  [[nodiscard]] Entry entry_of(const Value* value) const {
    return value->id < entries_.size() ? entries_[value->id] : Entry();
  }

  Entry start(Rewriter& rewriter, const Node& dequantize) const {
    Value* bytes = dequantize.inputs[0];
    Entry entry = entry_of(bytes);
    if (!entry.table) {
      entry = {bytes, rewriter.graph().add_constant(every_byte(rewriter, bytes->info.type))};
    }
    return {entry.source, rewriter.emit("DequantizeLinear",
                                        {entry.table, dequantize.inputs[1], dequantize.input(2)})};
  }

  Entry follow(Rewriter& rewriter, const Node& node) const {
    Value* source = nullptr;
    std::vector<Value*> inputs = node.inputs;
    for (Value*& input : inputs) {
      if (!input || (input->info.constant && input->info.constant.size() == 1)) continue;
      const Entry entry = entry_of(input);
      if (!entry.table || (source && source != entry.source)) return {};
      source = entry.source;
      input = entry.table;
    }
    const std::optional<Dims>& shape = node.output()->info.shape;
    if (!source || !shape || !source->info.shape || shape->size() != rank_of(source)) return {};
    return {source, rewriter.emit(node.op->name, inputs, node.attributes)};
  }

  std::vector<Entry> entries_;  // By the id of a value.
};

/// A QuantizeLinear, with any clamp before it.
class Requantization {
 public:
  Requantization(Rewriter& rewriter, Node& node, const TensorQuantization& output)
      : rewriter_(rewriter), node_(node), output_(output), source_(sole_source(node)) {
    const auto activation = source_ ? activation_of(*source_) : std::nullopt;
    if (!activation || activation->kind != Activation::Kind::clamp) return;
    clamp_ = *activation;
    source_ = sole_source(*source_);
  }

  bool fuse_binary() {
    if (!is(source_, "Add") && !is(source_, "Mul")) return false;
    Value* a = bytes_of(source_->inputs[0], quantized::kInput);
    Value* b = bytes_of(source_->inputs[1], quantized::kSecondInput);
    return a && b && replace(is(source_, "Add") ? quantized::kAdd : quantized::kMultiply, {a, b});
  }

  bool fuse_average() {
    if (!is(source_, kChannelsLastPool) || !source_->attributes.flag("average")) return false;
    attributes_ = source_->attributes;
    Value* input = bytes_of(source_->inputs[0], quantized::kInput);
    return input && replace(quantized::kAveragePool, {input});
  }

  /// Such as a batch normalization, a bias, or the scales that equalize channels.
  bool fuse_channel_affine() {
    Value* rest = source_ ? source_->output() : nullptr;
    const auto take_constant = [&](std::string_view op) -> Value* {
      const Node* node = rest ? sole_producer(rest, op) : nullptr;
      for (size_t side = 0; node && side < 2; ++side) {
        if (!is_per_channel(node->inputs[1 - side], node->inputs[side])) continue;
        rest = node->inputs[side];
        return node->inputs[1 - side];
      }
      return nullptr;
    };
    Value* bias = take_constant("Add");
    Value* scale = take_constant("Mul");
    if (!bias && !scale) return false;
    store_quantization(attributes_, quantized::kInput, {});
    Value* bytes = bytes_of(rest, quantized::kInput);
    Value* input = bytes ? bytes : rest;
    return input->info.shape->back().is_constant() &&
           replace(quantized::kChannelAffine, {input, scale, bias});
  }

 private:
  static const Node* sole_source(const Node& node) {
    return node.inputs[0]->uses == 1 ? node.inputs[0]->producer : nullptr;
  }

  Value* bytes_of(const Value* floats, const char* attribute) {
    const auto quantization = as_dequantize(floats->producer);
    if (!quantization) return nullptr;
    store_quantization(attributes_, attribute, *quantization);
    return floats->producer->inputs[0];
  }

  bool replace(std::string_view op, std::initializer_list<Value*> inputs) {
    store_quantization(attributes_, quantized::kOutput, output_);
    set_fused_activation(attributes_, clamp_);
    node_.name = source_->name;
    rewriter_.redefine(op, inputs, attributes_);
    return true;
  }

  Rewriter& rewriter_;
  Node& node_;
  TensorQuantization output_;
  const Node* source_;
  Activation clamp_;
  Attributes attributes_;
};

/// `QuantizeLinear(x / scales, 1)`, with a scale for each row.
void fuse_row_division(Rewriter& rewriter, const Node& node, const TensorQuantization& output) {
  const Node* division = sole_producer(node.inputs[0], "Div");
  if (!division || output.scale != 1 || !is_per_row(division->inputs[1], division->inputs[0])) {
    return;
  }
  Attributes attributes;
  store_quantization(attributes, quantized::kOutput, output);
  rewriter.redefine(quantized::kQuantizeRows, division->inputs, attributes);
}

void fuse_row_magnitude(Rewriter& rewriter, const Node& node) {
  const Node* magnitude = sole_producer(node.inputs[0], "Abs");
  if (magnitude && reduces_last_axis(node)) {
    rewriter.redefine(quantized::kRowMagnitude, magnitude->inputs);
  }
}

}  // namespace

void fuse_quantized(Graph& graph) {
  Tables tables;
  Rewriter::apply(graph, [&](Rewriter& rewriter, Node& node) {
    if (is(&node, "ReduceMax")) return fuse_row_magnitude(rewriter, node);
    if (tables.visit(rewriter, node)) return;
    const auto output = as_quantize(&node);
    if (!output) return;
    Requantization last(rewriter, node, *output);
    if (last.fuse_binary() || last.fuse_average() || last.fuse_channel_affine()) return;
    fuse_row_division(rewriter, node, *output);
  });
}

}  // namespace twinfer::engine
