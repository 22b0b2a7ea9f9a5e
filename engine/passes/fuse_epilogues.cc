#include <cmath>

#include "engine/ops/activation.h"
#include "engine/ops/fused.h"
#include "engine/passes/matching.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"

namespace twinfer::engine {
namespace {

/// An affine node, while the node after it is moved into it.
class Epilogue {
 public:
  Epilogue(Rewriter& rewriter, const Node& affine)
      : rewriter_(rewriter), result_(affine.output()), inputs_(affine.inputs) {
    inputs_.resize(affine::kInputCount);
    if (affine.attributes.has(kFusedActivation)) activation_ = fused_activation(affine.attributes);
  }

  /// Takes in a node whose input at `side` is the affine node's result, if it can.
  bool absorb(const Node& node, size_t side) {
    if (activation_) return absorb_after_activation(node);
    activation_ = activation_of(node);
    if (activation_) return side == 0;
    if (node.inputs.size() != 2 || inputs_[affine::kResidual]) return false;

    Value* other = node.inputs[1 - side];
    if (is(&node, "Add")) return is_per_channel(other, result_) ? add(other) : add_residual(other);
    if (!other || !is_per_channel(other, result_)) return false;
    if (is(&node, "Mul")) return multiply(other);
    if (is(&node, "Sub") && side == 0) return add(rewriter_.emit("Neg", {other}));
    return is(&node, "Div") && side == 0 && multiply(rewriter_.emit("Reciprocal", {other}));
  }

  void replace(Node& node) const {
    const Node& affine = *result_->producer;
    Attributes attributes = affine.attributes;
    if (activation_) set_fused_activation(attributes, *activation_);
    node.name = affine.name;
    rewriter_.redefine(affine.op->name, inputs_, attributes);
  }

 private:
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
    // In the weights, a scale that has overflowed or vanished would take every sum with it.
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

  /// Shapes that depend on the input cannot be proved equal, so the operator still broadcasts.
  bool add_residual(Value* tensor) {
    inputs_[affine::kResidual] = tensor;
    if (!is_float_tensor(tensor)) return false;
    const auto may_equal = [](const Dim& a, const Dim& b) {
      return a.is(1) == b.is(1) && !never_equal(a, b);
    };
    return std::ranges::equal(*tensor->info.shape, *result_->info.shape, may_equal);
  }

  Rewriter& rewriter_;
  const Value* result_;
  std::vector<Value*> inputs_;
  std::optional<Activation> activation_;
};

}  // namespace

void fuse_epilogues(Graph& graph) {
  Rewriter::apply(graph, [](Rewriter& rewriter, Node& node) {
    for (size_t side = 0; side < 2 && node.input(side); ++side) {
      const Node* affine = sole_producer(node.inputs[side], affine::kConv);
      if (!affine) affine = sole_producer(node.inputs[side], affine::kConvTranspose);
      if (!affine) affine = sole_producer(node.inputs[side], affine::kMatMul);
      if (!affine || !is_float_tensor(affine->output())) continue;
      Epilogue epilogue(rewriter, *affine);
      if (epilogue.absorb(node, side)) return epilogue.replace(node);
    }
  });
}

}  // namespace twinfer::engine
