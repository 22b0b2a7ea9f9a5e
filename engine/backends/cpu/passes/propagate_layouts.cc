// Each lowered convolution has a Transpose on either side. This pass sinks transposes past the
// nodes that can work in any layout, until they meet and cancel.
#include "engine/backends/cpu/passes/layout.h"
#include "engine/backends/cpu/passes/passes.h"
#include "engine/ops/fused.h"
#include "engine/ops/nn/normalization.h"
#include "engine/ops/quantized/tensor_quantization.h"
#include "engine/ops/reduce/reduce.h"
#include "engine/ops/tensor/transpose.h"
#include "engine/ops/vision/grid_sample.h"
#include "engine/ops/vision/resize.h"
#include "engine/ops/vision/roi_pool.h"

namespace twinfer::engine {
namespace {

/// With fewer channels than this, vectors do better along an image's rows.
constexpr int64_t kFewestVectorChannels = 4;

bool is_any(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op->name) > 0;
}

bool is_elementwise(const Node& node) {
  return node.op->has(Operator::kElementwise) || as_quantize(&node) || as_dequantize(&node) ||
         is(&node, "DynamicQuantizeLinear");
}

bool is_reduction(const Node& node) { return node.op->name.starts_with("Reduce"); }

bool carries_layout(const Node& node) {
  return is_elementwise(node) || is_reduction(node) || node.op->has(Operator::kView) ||
         is_any(node, {"Transpose", "Concat", "Split", "Slice", "Pad", "Resize", "Upsample",
                       "Softmax", "LogSoftmax", "InstanceNormalization", "LayerNormalization",
                       "DepthToSpace", "Gather"});
}

bool wants_channels_last(const Node& node) {
  return is_any(node, {affine::kConv, affine::kConvTranspose, affine::kComputedConv,
                       affine::kComputedConvTranspose, affine::kIntegerConv, "MaxPool",
                       "AveragePool", "GroupNormalization", "GridSample", "RoiAlign"});
}

/// What a value leads to, by way of nodes that can carry a layout.
enum Lead : uint8_t { kToTranspose = 1, kToImageLayer = 2 };

/// By the id of each value.
std::vector<uint8_t> find_leads(const Graph& graph) {
  std::vector<uint8_t> leads(graph.values.size());
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = *graph.nodes[i];
    uint8_t lead = is(&node, "Transpose") ? kToTranspose : 0;
    for (const Value* output : node.outputs) lead |= carries_layout(node) ? leads[output->id] : 0;
    if (wants_channels_last(node)) leads[node.inputs[0]->id] |= kToTranspose | kToImageLayer;
    for (const Value* input : node.inputs) {
      if (input) leads[input->id] |= lead;
    }
  }
  return leads;
}

/// Rewrites one node to work on the source of a layout.
class Sinking {
 public:
  Sinking(Rewriter& rewriter, const Node& node, std::span<const uint8_t> leads)
      : rewriter_(rewriter), node_(node), inputs_(node.inputs), attributes_(node.attributes) {
    for (const Value* output : node.outputs) lead_ |= leads[output->id];
  }

  void apply() {
    const auto has_rank = [](const Value* value) {
      return !value || (value->info.shape && !is_packed(value->info.type));
    };
    if (!node_.input(0) || !std::ranges::all_of(node_.inputs, has_rank) ||
        !std::ranges::all_of(node_.outputs, has_rank) || lower_image_layer()) {
      return;
    }
    if (is_elementwise(node_) || is(&node_, "Concat")) return sink_past_all_inputs();
    const auto layout = ValueLayout::of(node_.inputs[0]);
    if (!layout) return;
    layout_ = *layout;
    inputs_[0] = layout_.source;
    if (is(&node_, "Transpose")) return merge_transposes();
    if (is(&node_, "Shape")) return measure_source();
    if (!is_worthwhile(layout_, is_reduction(node_) || is(&node_, "Slice"))) return;
    if (is_reduction(node_)) return sink_past_reduction();
    if (node_.op->has(Operator::kView)) return sink_past_reshape();
    if (is(&node_, "DepthToSpace")) return sink_past_depth_to_space();
    if (renumber_axes()) sink();
  }

 private:
  /// One of our own transposes is never better off before a node that does not grow its tensor.
  [[nodiscard]] bool is_worthwhile(const ValueLayout& layout, bool never_grows) const {
    return layout.is_ours ? never_grows || (lead_ & kToTranspose) != 0
                          : (lead_ & kToImageLayer) != 0;
  }

  [[nodiscard]] size_t rank() const { return layout_.order.size(); }
  [[nodiscard]] int64_t in_source(int64_t axis) const {
    return layout_.order[resolve_axis(axis, rank())];
  }
  [[nodiscard]] Value* in_source(const Shape& axes) const {
    Shape moved;
    for (const int64_t axis : axes) moved.push_back(in_source(axis));
    return rewriter_.integers(moved);
  }

  void become(Value* source) {
    redefine_as_transpose(rewriter_, node_, {source, layout_.order, layout_.is_ours});
  }

  void sink() {
    std::vector<Value*> outputs =
        rewriter_.emit_outputs(node_.outputs.size(), node_.op->name, inputs_, attributes_);
    // Once the last output in use is replaced, the node's inputs are gone.
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (rank_of(outputs[i]) == rank())
        outputs[i]->info.shape = permuted(*node_.outputs[i]->info.shape, inverse(layout_.order));
      if (i > 0 && rank_of(outputs[i]) == rank())
        outputs[i] = emit_transpose(rewriter_, {outputs[i], layout_.order, layout_.is_ours});
    }
    become(outputs[0]);
    for (size_t i = 1; i < outputs.size(); ++i) rewriter_.replace(node_.outputs[i], outputs[i]);
  }

  void sink_past_all_inputs() {
    const bool joins = is(&node_, "Concat");
    const Value* chosen = nullptr;
    for (const Value* input : node_.inputs) {
      const auto layout = ValueLayout::of(input);
      if (!layout || rank_of(input) != rank_of(node_.output()) || !is_worthwhile(*layout, !joins))
        continue;
      // The largest input decides, so that what is left to transpose is small.
      if (chosen && ones_in(input) >= ones_in(chosen)) continue;
      chosen = input;
      layout_ = *layout;
    }
    if (!chosen) return;
    // A gate for each channel is no reason to transpose the tensor that it scales.
    if (ones_in(chosen) > ones_in(node_.output()) && (lead_ & kToImageLayer) == 0) return;
    for (Value*& input : inputs_) {
      const bool is_number = !joins && (!input || product(*input->info.shape).is(1));
      if (!is_number) input = in_layout(rewriter_, input, layout_.order);
    }
    if (joins) attributes_.set_integer("axis", in_source(attributes_.integer("axis")));
    sink();
  }

  static ptrdiff_t ones_in(const Value* value) {
    return std::ranges::count_if(*value->info.shape, [](const Dim& size) { return size.is(1); });
  }

  /// Points the node's attributes and operands at the axes' places in the source.
  bool renumber_axes() {
    if (is(&node_, "Resize") || is(&node_, "Upsample")) {
      attributes_.set_integers("axes", permuted(layout_.order, resized_axes(attributes_, rank())));
      return true;
    }
    if (is(&node_, "Slice") || is(&node_, "Pad")) {
      const Dim listed = product(*inputs_[1]->info.shape);
      inputs_.resize(std::max<size_t>(inputs_.size(), 4));
      if (!inputs_[3] && !listed.is_constant()) return false;
      const size_t count = is(&node_, "Pad") ? rank() : static_cast<size_t>(listed.value());
      const auto axes =
          inputs_[3] ? constant_list(inputs_[3]) : identity_permutation(std::min(count, rank()));
      if (axes) inputs_[3] = in_source(*axes);
      return axes.has_value();
    }
    const bool is_softmax = is(&node_, "Softmax") || is(&node_, "LogSoftmax");
    if (is_softmax ? node_.opset < 13
                   : !is(&node_, "Split") && !(is(&node_, "Gather") && rank_of(inputs_[1]) == 1)) {
      return false;
    }
    attributes_.set_integer("axis", in_source(attributes_.integer("axis", is_softmax ? -1 : 0)));
    return true;
  }

  void sink_past_reduction() {
    const auto reduced = constant_reduced_axes(node_);
    if (!reduced) return;
    PerAxis<bool> in_place(rank());
    for (size_t axis = 0; axis < rank(); ++axis)
      in_place[static_cast<size_t>(layout_.order[axis])] = (*reduced)[axis];
    Shape axes;
    for (size_t axis = 0; axis < rank(); ++axis) {
      if (in_place[axis]) axes.push_back(static_cast<int64_t>(axis));
    }
    // A kernel folds only neighbouring axes.
    if (axes.empty() || axes.back() - axes[0] >= std::ssize(axes)) return;
    if (!attributes_.flag("keepdims", true)) {
      Permutation kept;
      for (const int64_t axis : layout_.order) {
        if (!in_place[static_cast<size_t>(axis)])
          kept.push_back(axis > axes[0] ? axis - std::ssize(axes) : axis);
      }
      layout_.order = kept;
    }
    // A mean of an image's pixels is a pool, which can also stay in 8 bits.
    const bool is_pool = is(&node_, "ReduceMean") && is_float_tensor(layout_.source) &&
                         reduced->size() == 4 && axes == Shape{1, 2};
    if (!is_pool)
      return become(
          rewriter_.emit(node_.op->name, {layout_.source, rewriter_.integers(axes)}, attributes_));
    // Unlike a pool, a mean takes an empty image, and gives NaN.
    Value* mean = rewriter_.emit(kChannelsLastPool, {layout_.source},
                                 Attributes()
                                     .set_integer("average", 1)
                                     .set_integer("global", 1)
                                     .set_integer("may_be_empty", 1));
    become(rank() == 4 ? mean : rewriter_.emit("Flatten", {mean}));
  }

  void sink_past_reshape() {
    if (const auto layout =
            reshaped_layout(rewriter_, node_, layout_, (lead_ & kToImageLayer) != 0))
      redefine_as_transpose(rewriter_, node_, *layout);
  }

  void sink_past_depth_to_space() {
    const Dim& channels = (*node_.output()->info.shape)[1];
    if (!layout_.has_channels_last() || !channels.is_constant()) return;
    const int64_t block = attributes_.integer("blocksize");
    const bool is_together = attributes_.text("mode", "DCR") == "CRD";
    Value* sizes = rewriter_.sizes_of(layout_.source, 0, 3);
    Value* blocks = rewriter_.reshape(
        layout_.source,
        {sizes, is_together ? rewriter_.integers({channels.value(), block, block})
                            : rewriter_.integers({block, block, channels.value()})});
    Value* pixels =
        rewriter_.reshape(rewriter_.transpose(blocks, is_together ? Shape{0, 1, 4, 2, 5, 3}
                                                                  : Shape{0, 1, 3, 2, 4, 5}),
                          {rewriter_.emit("Mul", {sizes, rewriter_.integers({1, block, block})}),
                           rewriter_.integers({channels.value()})});
    pixels->info.shape = permuted(*node_.output()->info.shape, inverse(layout_.order));
    become(pixels);
  }

  void merge_transposes() {
    layout_.order = permuted(layout_.order, permutation_of(attributes_, rank()));
    redefine_as_transpose(rewriter_, node_, layout_);
  }

  /// So that nothing is transposed just to give its shape.
  void measure_source() {
    const auto last = static_cast<int64_t>(rank());
    Value* order =
        rewriter_.emit("Slice", {rewriter_.integers(layout_.order),
                                 rewriter_.integers({attributes_.integer("start", 0)}),
                                 rewriter_.integers({attributes_.integer("end", last)})});
    rewriter_.redefine("Gather", {rewriter_.emit("Shape", {layout_.source}), order});
  }

  /// Puts a transpose on either side of a node whose layer wants channels last.
  bool lower_image_layer() {
    Value* image = node_.inputs[0];
    if (rank_of(image) < 3) return false;
    layout_ = {nullptr, inverse(to_channels_last(rank_of(image))), true};
    const bool averages = is_any(node_, {"AveragePool", "GlobalAveragePool"});
    if (averages || is_any(node_, {"MaxPool", "GlobalMaxPool"})) return lower_pool(averages);
    if (!is_float_tensor(image)) return false;
    if (is_any(node_, {"InstanceNormalization", "GroupNormalization"})) return lower_norm();
    if (is(&node_, "LayerNormalization")) return lower_norm_of_pixels();
    if (is(&node_, "GridSample") && rank() >= 4 && rank() <= 5 && is_float_tensor(inputs_[1]) &&
        GridSampling(attributes_).filter.kind != Filter::kCubic) {
      return lower_to(kChannelsLastGridSample);
    }
    if (!is(&node_, "RoiAlign") || !is_float_tensor(inputs_[1])) return false;
    const AlignOptions options(node_);
    attributes_.set_text("coordinate_transformation_mode",
                         options.centers_pixels ? "half_pixel" : "output_half_pixel");
    return !options.takes_maximum && lower_to(kChannelsLastRoiAlign);
  }

  bool lower_to(std::string_view op) {
    inputs_[0] = in_layout(rewriter_, inputs_[0], layout_.order);
    become(rewriter_.emit(op, inputs_, attributes_));
    return true;
  }

  bool lower_pool(bool averages) {
    const Value* image = inputs_[0];
    const bool is_global = node_.op->name.starts_with("Global");
    const bool has_kernel = is_float_tensor(image)
                                ? is_global || rank() <= 5
                                : is_byte(image->info.type) && !averages && rank() <= 4;
    attributes_.set_integer("average", averages ? 1 : 0).set_integer("global", is_global ? 1 : 0);
    return has_kernel && node_.outputs.size() == 1 && lower_to(kChannelsLastPool);
  }

  [[nodiscard]] bool has_vectors_of_channels() const {
    const Dim& channels = (*inputs_[0]->info.shape)[1];
    const auto given = ValueLayout::of(inputs_[0]);
    return given && given->has_channels_last() && channels.is_constant() &&
           channels.value() >= kFewestVectorChannels;
  }

  Value* normalized(int64_t groups, Value* gains) {
    Value* image = in_layout(rewriter_, inputs_[0], layout_.order);
    const std::vector<Value*> statistics =
        rewriter_.emit_outputs(2, kChannelStatistics, std::array{image, gains},
                               Attributes()
                                   .set_integer("num_groups", groups)
                                   .set_real("epsilon", epsilon_of(attributes_)));
    return rewriter_.emit("Mul", {rewriter_.emit("Sub", {image, statistics[0]}), statistics[1]});
  }

  /// A long-hand normalization of instances has been fused to this.
  bool lower_norm_of_pixels() {
    if (node_.outputs.size() > 1 || !has_vectors_of_channels() || (lead_ & kToImageLayer) == 0 ||
        resolve_axis(attributes_.integer("axis", -1), rank()) != 2) {
      return false;
    }
    const int64_t channels = (*inputs_[0]->info.shape)[1].value();
    Value* x = normalized(
        channels, rewriter_.emit("Expand", {rewriter_.scalar(1), rewriter_.integers({channels})}));
    x = rewriter_.emit("Mul", {x, in_layout(rewriter_, inputs_[1], layout_.order)});
    become(rewriter_.sum(
        x, node_.input(2) ? in_layout(rewriter_, inputs_[2], layout_.order) : nullptr));
    return true;
  }

  bool lower_norm() {
    const Dim& channels = (*inputs_[0]->info.shape)[1];
    const bool has_groups = is(&node_, "GroupNormalization");
    if (has_groups ? !channels.is_constant() || channels.is(0) : !has_vectors_of_channels())
      return false;
    const int64_t groups = attributes_.integer("num_groups", channels.value());
    // Before opset 21, a group's channels share their parameters.
    const auto per_channel = [&](Value* parameter) {
      if (!has_groups || node_.opset >= 21) return parameter;
      Value* column = rewriter_.reshape(parameter, {rewriter_.integers({groups, 1})});
      Value* repeated = rewriter_.emit(
          "Expand", {column, rewriter_.integers({groups, channels.value() / groups})});
      return rewriter_.reshape(repeated, {rewriter_.integers({channels.value()})});
    };
    become(rewriter_.sum(normalized(groups, per_channel(inputs_[1])), per_channel(inputs_[2])));
    return true;
  }

  Rewriter& rewriter_;
  const Node& node_;
  std::vector<Value*> inputs_;
  Attributes attributes_;
  uint8_t lead_ = 0;
  ValueLayout layout_{};
};

/// A tensor that several nodes want in one layout is transposed once.
void share_transposes(Graph& graph) {
  std::vector<const Node*> firsts(graph.values.size());  // By the id of their input.
  Rewriter::apply(graph, [&](Rewriter& rewriter, const Node& node) {
    if (!is(&node, "Transpose")) return;
    const Node*& first = firsts[node.inputs[0]->id];
    if (first &&
        std::ranges::equal(first->attributes.integers("perm"), node.attributes.integers("perm"))) {
      return rewriter.replace(node.output(), first->output());
    }
    first = &node;
  });
}

}  // namespace

void propagate_layouts(Graph& graph) {
  const std::vector<uint8_t> leads = find_leads(graph);
  Rewriter::apply(
      graph, [&](Rewriter& rewriter, const Node& node) { Sinking(rewriter, node, leads).apply(); });
  share_transposes(graph);
}

}  // namespace twinfer::engine
