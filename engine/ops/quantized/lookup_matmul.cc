// onnxruntime's MatMulBnb4, whose 4-bit weights each choose one of sixteen levels.
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

using Levels = std::array<float, 16>;

/// Floats of 1 + 2 + 1 bits, over the largest.
constexpr Levels kFloat4{0,    0.0625F / 12,  8.F / 12,  1,  4.F / 12,  0.5F,  2.F / 12,  0.25F,
                         -0.F, -0.0625F / 12, -8.F / 12, -1, -4.F / 12, -0.5F, -2.F / 12, -0.25F};
/// Quantiles of the normal distribution, from Dettmers et al., "QLoRA", appendix E.
constexpr Levels kNormalFloat4{-1,
                               -0.696192801F,
                               -0.525073051F,
                               -0.394917488F,
                               -0.284441382F,
                               -0.18477343F,
                               -0.0910500363F,
                               0,
                               0.0795802996F,
                               0.160930201F,
                               0.246112302F,
                               0.337915242F,
                               0.440709829F,
                               0.562617004F,
                               0.722956836F,
                               1};

void type_rule(const Inference& node) {
  if (node.type(1) != ElementType::uint8)
    reject({"the weights must be packed in uint8, not ", node.type(1)});
  first_floating(node);
  if (!is_floating(node.type(2))) reject({"absmax must be floating point, not ", node.type(2)});
}

/// The weights become floats, which stay in the file until they are packed.
bool expand(Expansion& graph, const Node& node) {
  const Attributes& attributes = node.attributes;
  const Shape shape{attributes.integer("N"), attributes.integer("K")};
  const int64_t block_size = attributes.integer("block_size");
  const int64_t kind = attributes.integer("quant_type");
  if (std::ranges::min(shape) < 0 || block_size < 16 || (kind != 0 && kind != 1))
    reject({"K, N, block_size or quant_type is out of range"});
  const Value& fields = *node.inputs[1];
  const Value& scales = *node.inputs[2];
  if (!fields.is_constant() || !scales.is_constant()) decline({"the weights must be constants"});
  const TensorInfo info(ElementType::float32, shape);
  const uint64_t count = element_count(settled_shape(info));
  const auto block = static_cast<uint64_t>(block_size);
  if (element_count(settled_shape(fields.info)) != (count + 1) / 2 ||
      element_count(settled_shape(scales.info)) != (count + block - 1) / block) {
    reject({"the weights and absmax do not have the sizes that K, N and block_size give"});
  }

  Value* weights = graph.graph().add_value(fields.name);
  weights->info = info;
  weights->loader = [&allocator = graph.graph().allocator(), fields, scales, shape, block,
                     &levels = kind == 0 ? kFloat4 : kNormalFloat4] {
    const Tensor bytes = fields.read();
    const Tensor factors = converted(allocator, scales.read().view(), ElementType::float32);
    Tensor result(allocator, ElementType::float32, shape);
    for (size_t i = 0; i < result.size(); ++i) {
      const unsigned pair = bytes.as<uint8_t>()[i / 2];
      result.as<float>()[i] =
          levels[i % 2 == 0 ? pair >> 4 : pair & 15] * factors.as<float>()[i / block];
    }
    return result;
  };
  Value* x = graph.cast(node.inputs[0], ElementType::float32);
  if (attributes.integer("transB", 1) != 0) weights = graph.transpose(weights, Shape{1, 0});
  return graph.replace_outputs(node, {graph.emit("MatMul", {x, weights})});
}

constexpr auto kOperators = std::to_array<Operator>({
    expanded({"com.microsoft.MatMulBnb4", "K N block_size quant_type training_mode transB"}, 3, 3,
             type_rule, expand),
});

}  // namespace

std::span<const Operator> lookup_matmul_operators() { return kOperators; }

}  // namespace twinfer::engine
