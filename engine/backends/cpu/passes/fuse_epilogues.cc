#include <cmath>

#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/elementwise/fused_activation.h"
#include "engine/ops/fused.h"
#include "engine/ops/quantized/tensor_quantization.h"
#include "engine/passes/matching.h"
#include "engine/passes/rewriter.h"

namespace twinfer::engine {
namespace {

/// Moves the node after a convolution or product into that one's epilogue.
class EpilogueBuilder {
 public:
  EpilogueBuilder(Rewriter& rewriter, const Node& affine)
      : rewriter_(rewriter),
        result_(affine.output()),
        inputs_(affine.inputs),
        attributes_(affine.attributes),
        is_integer_(is_byte(affine.inputs[affine::kInput]->info.type)) {
    inputs_.resize(affine.op->max_inputs);
    if (affine.attributes.has(kFusedActivation)) activation_ = fused_activation(affine.attributes);
  }

  /// Takes in a node whose input at `side` is the affine node's result, if it can.
  bool absorb(const Node& node, size_t side) {
    if (result_->info.type == ElementType::int32) return absorb_cast(node);
    if (!is_float_tensor(result_)) return false;
    if (const auto output = as_quantize(&node)) return is_integer_ && quantize(*output);
    if (activation_) return absorb_after_activation(node);
    activation_ = activation_of(node);
    if (activation_) return side == 0;
    if (node.inputs.size() != 2 || inputs_[affine::kResidual]) return false;

    Value* other = node.inputs[1 - side];
    if (is(&node, "Add")) return is_per_channel(other, result_) ? add(other) : add_residual(other);
    if (!other) return false;
    if (!is_per_channel(other, result_))
      return is_integer_ && is(&node, "Mul") && multiply_computed(other);
    if (is(&node, "Mul")) return multiply(other);
    if (is(&node, "Sub") && side == 0) return add(rewriter_.emit("Neg", {other}));
    return is(&node, "Div") && side == 0 && multiply(rewriter_.emit("Reciprocal", {other}));
  }

  void replace(Node& node) {
    const Node& affine = *result_->producer;
    if (activation_) set_fused_activation(attributes_, *activation_);
    node.name = affine.name;
    rewriter_.redefine(affine.op->name, inputs_, attributes_);
  }

 private:
  bool absorb_cast(const Node& node) {
    store_quantization(attributes_, quantized::kOutput, {ElementType::float32});
    return is(&node, "Cast") && node.output()->info.type == ElementType::float32;
  }

  bool quantize(const TensorQuantization& output) {
    store_quantization(attributes_, quantized::kOutput, output);
    Value*& residual = inputs_[affine::kResidual];
    const auto bytes = residual ? as_dequantize(residual->producer) : std::nullopt;
    if (bytes && is_clamp_at_most(activation_.value_or(Activation())) &&
        !inputs_[affine::kRowScales]) {
      store_quantization(attributes_, quantized::kSecondInput, *bytes);
      residual = residual->producer->inputs[0];
    }
    return true;
  }

  /// The scale of a dynamically quantized input: one for each row, or one in all, which may come
  /// multiplied by the weights' scales.
  bool multiply_computed(Value* factor) {
    if (inputs_[affine::kBias] || inputs_[affine::kInputScale] || inputs_[affine::kRowScales])
      return false;
    if (is_per_row(factor, result_)) {
      inputs_[affine::kRowScales] = factor;
      return true;
    }
    const auto is_number = [](const Value* value) {
      return is_float_tensor(value) && rank_of(value) == 0;
    };
    const Node* product = factor->producer;
    for (size_t side = 0; side < 2 && is(product, "Mul"); ++side) {
      if (is_number(product->inputs[side]) && is_per_channel(product->inputs[1 - side], result_)) {
        inputs_[affine::kInputScale] = product->inputs[side];
        return multiply(product->inputs[1 - side]);
      }
    }
    inputs_[affine::kInputScale] = factor;
    return is_number(factor);
  }

  bool absorb_after_activation(const Node& node) {
    if (const auto product = match_scalar(&node, "Mul"); product && activation_->shift == 0) {
      activation_->scale *= product->scalar;
      return std::isnormal(activation_->scale);
    }
    if (const auto sum = match_scalar(&node, "Add"); sum && activation_->shift == 0) {
      activation_->shift = sum->scalar;
      return true;
    }
    return false;
  }

  bool add(Value* constant) {
    Value*& bias = inputs_[affine::kBias];
    bias = bias ? rewriter_.emit("Add", {bias, constant}) : constant;
    return true;
  }

  bool multiply(Value* constant) {
    Value*& scale = inputs_[affine::kScale];
    scale = scale ? rewriter_.emit("Mul", {scale, constant}) : constant;
    // A scale that is infinite or zero would spoil every sum if it were folded into the weights.
    const Tensor merged = scale->read();
    const std::span factors(merged.as<float>(), merged.size());
    if (!std::ranges::all_of(factors, [](float x) { return std::isfinite(x); }) ||
        std::ranges::none_of(factors, [](float x) { return std::isnormal(x); })) {
      return false;
    }
    Value*& bias = inputs_[affine::kBias];
    if (bias) bias = rewriter_.emit("Mul", {bias, constant});
    return true;
  }

  /// Shapes that depend on the input cannot be proved equal, so a float operator still broadcasts.
  bool add_residual(Value* tensor) {
    inputs_[affine::kResidual] = tensor;
    if (!is_float_tensor(tensor)) return false;
    if (is_integer_) return always_equal(*tensor->info.shape, *result_->info.shape);
    const auto may_equal = [](const Dim& a, const Dim& b) {
      return a.is(1) == b.is(1) && !never_equal(a, b);
    };
    return std::ranges::equal(*tensor->info.shape, *result_->info.shape, may_equal);
  }

  Rewriter& rewriter_;
  const Value* result_;
  std::vector<Value*> inputs_;
  Attributes attributes_;
  bool is_integer_;
  std::optional<Activation> activation_;
};

const Node* sole_affine_producer(const Value* value) {
  for (const std::string_view op : {affine::kConv, affine::kConvTranspose, affine::kMatMul,
                                    affine::kIntegerConv, affine::kIntegerMatMul}) {
    if (const Node* node = sole_producer(value, op)) return node;
  }
  return nullptr;
}

}  // namespace

void fuse_epilogues(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, Node& node) {
    for (size_t side = 0; side < 2 && node.input(side); ++side) {
      const Node* affine = sole_affine_producer(node.inputs[side]);
      if (!affine) continue;
      EpilogueBuilder epilogue(rewriter, *affine);
      if (epilogue.absorb(node, side)) return epilogue.replace(node);
    }
  });
}

}  // namespace twinfer::engine
