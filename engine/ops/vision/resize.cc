// Resize, and Upsample, which it replaced.
#include "engine/ops/vision/resize.h"

#include <cmath>
#include <cstring>

#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/indexing.h"
#include "engine/ops/vision/interpolation.h"

namespace twinfer::engine {

PerAxis<int64_t> resized_axes(const Attributes& attributes, size_t rank) {
  PerAxis<int64_t> axes = attributes.integers("axes");
  axis_set(axes, rank);
  for (int64_t& axis : axes) axis = static_cast<int64_t>(resolve_axis(axis, rank));
  return axes.empty() ? identity_permutation(rank) : axes;
}

namespace {

enum Input : size_t { kImage, kRegion, kScales, kSizes };

/// Below this, float32 holds every coordinate and every point half-way between two.
constexpr int64_t kExactInFloat = int64_t{1} << 23;

enum class Transform {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize,
};
enum class Rounding { prefer_floor, prefer_ceil, floor, ceil, by_direction };
enum class AspectPolicy { stretch, not_larger, not_smaller };

struct Options {
  explicit Options(const Node& node) {
    const Attributes& attributes = node.attributes;
    filter = {static_cast<Filter::Kind>(attributes.choice("mode", {"nearest", "linear", "cubic"})),
              attributes.real("cubic_coeff_a", -0.75F)};
    if (is(&node, "Upsample")) return;
    if (node.opset < 11) {
      for (const char* name : {"coordinate_transformation_mode", "nearest_mode"}) {
        if (attributes.has(name)) decline({"attribute ", Quoted{name}, " needs opset 11"});
      }
      return;
    }
    scales_input = kScales;
    transform = static_cast<Transform>(attributes.choice(
        "coordinate_transformation_mode",
        {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
         "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
    rounding = static_cast<Rounding>(attributes.choice(
        "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
    policy = static_cast<AspectPolicy>(
        attributes.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}));
  }

  [[nodiscard]] bool crops() const { return transform == Transform::tf_crop_and_resize; }

  Filter filter;
  // As they were before opset 11.
  size_t scales_input = 1;
  Transform transform = Transform::asymmetric;
  Rounding rounding = Rounding::by_direction;
  AspectPolicy policy = AspectPolicy::stretch;
};

/// A fraction, so that a coordinate half-way between two elements is exactly that.
struct Scale {
  double to = 1;
  double from = 1;
  [[nodiscard]] double of(int64_t size) const { return static_cast<double>(size) * to / from; }
};

/// The one scale that a policy gives all the axes.
Scale common_scale(AspectPolicy policy, ShapeView input, ShapeView axes, ShapeView sizes) {
  Scale chosen;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Scale scale{static_cast<double>(sizes[i]),
                      static_cast<double>(input[static_cast<size_t>(axes[i])])};
    if (scale.from == 0) reject({"an empty tensor has no aspect ratio to keep"});
    if (i == 0 || (scale.of(1) < chosen.of(1)) == (policy == AspectPolicy::not_larger)) {
      chosen = scale;
    }
  }
  return chosen;
}

Dim whole_part(double size) {
  if (size < 0) reject({"a size is negative"});
  if (size > kMaxElements) fail(ErrorCode::limit_exceeded, {"a size is more than 2^40"});
  return static_cast<int64_t>(size);
}

Dim scaled_size(const Dim& size, float scale) {
  if (!(scale > 0)) reject({"every scale must be positive"});
  if (std::floor(scale) == scale) return size * whole_part(scale);
  if (!size.is_constant()) return Dim::unknown();
  // In float32, 10 x 0.7 is the 7 that the model's author meant, and not just under it.
  const auto length = static_cast<double>(size.value());
  return whole_part(size.value() < kExactInFloat ? static_cast<float>(length) * scale
                                                 : length * scale);
}

/// An empty list stands for one that is left out.
Dim length_of(const Inference& node, size_t input) {
  if (!node.has(input)) return 0;
  return node.inputs[input]->shape ? product(node.shape(input)) : Dim::unknown();
}

void resize_type(const Inference& node) {
  const size_t scales = Options(node.node).scales_input;
  if (node.has(scales) && !is_floating(node.type(scales))) {
    reject({"the scales must be floating point, not ", node.type(scales)});
  }
  like_first(node);
}

void resize_shape(const Inference& node) {
  if (!node.inputs[kImage]->shape) return;
  const Options options(node.node);
  const Dims& input = node.shape(kImage);
  const PerAxis<int64_t> axes = resized_axes(node.attributes, input.size());
  const Dim scale_count = length_of(node, options.scales_input);
  const Dim size_count = length_of(node, kSizes);
  const bool has_scales = !scale_count.is(0);
  if (scale_count.is_constant() && size_count.is_constant() && has_scales != size_count.is(0)) {
    reject({"it needs either scales or sizes"});
  }
  unify(scale_count + size_count, std::ssize(axes), "the numbers of scales or sizes and of axes");
  if (options.crops()) {
    unify(length_of(node, kRegion), 2 * std::ssize(axes), "the roi's length and twice the axes");
  }

  Dims sizes(axes.size(), Dim::unknown());
  const auto input_size = [&](size_t i) { return input[static_cast<size_t>(axes[i])]; };
  if (has_scales) {
    const Tensor& scales = node.inputs[options.scales_input]->constant;
    for (size_t i = 0; scales && scales.size() == axes.size() && i < axes.size(); ++i) {
      sizes[i] =
          scaled_size(input_size(i), static_cast<float>(element_at<double>(scales.view(), i)));
    }
  } else if (options.policy == AspectPolicy::stretch) {
    sizes = node.integers(kSizes).value_or(sizes);
  } else if (const auto bounds = node.constants(kSizes), known = constants_of(input);
             bounds && known) {
    const Scale scale = common_scale(options.policy, *known, axes, *bounds);
    for (size_t i = 0; i < axes.size(); ++i) {
      sizes[i] = whole_part(scale.of(input_size(i).value()) + 0.5);
    }
  }

  Dims shape = input;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (input_size(i).is(0) && never_equal(sizes[i], 0)) {
      reject({"cannot enlarge the empty axis ", axes[i], " of shape ", to_text(input)});
    }
    shape[static_cast<size_t>(axes[i])] = sizes[i];
  }
  node.set_shape(shape);
}

/// What happens along one axis.
struct ResizedAxis {
  size_t axis;
  int64_t input;
  int64_t output;
  Scale scale;
  double start = 0;  // Of the region, as a share of the input.
  double end = 1;

  [[nodiscard]] bool is_unchanged() const {
    return scale.to == scale.from && start == 0 && end == 1;
  }

  /// Where an output element lies in the input.
  [[nodiscard]] double source(const Options& options, int64_t index) const {
    const auto unscaled = [&](double position) {
      const double exact = position * scale.from / scale.to;
      // A scale such as 0.6 is inexact in float32. Rounding the coordinate to float32 too makes
      // output 3 map to input 5 exactly.
      const bool rounds =
          options.filter.kind == Filter::kNearest && scale.from == 1 && input < kExactInFloat;
      return rounds ? static_cast<float>(exact) : exact;
    };
    const auto x = static_cast<double>(index);
    const auto last = static_cast<double>(input - 1);
    const auto length = static_cast<double>(output);
    switch (options.transform) {
      case Transform::half_pixel:
        break;
      case Transform::half_pixel_symmetric:
        return (last + 1) / 2 * (1 - length / scale.of(input)) + unscaled(x + 0.5) - 0.5;
      case Transform::pytorch_half_pixel:
        if (output == 1) return 0;
        break;
      case Transform::align_corners:
        return output == 1 ? 0 : x * last / (length - 1);
      case Transform::asymmetric:
        return unscaled(x);
      case Transform::tf_half_pixel_for_nn:
        return unscaled(x + 0.5);
      case Transform::tf_crop_and_resize: {
        const double share = output == 1 ? 0.5 : x / (length - 1);
        return (start * (1 - share) + end * share) * last;
      }
    }
    return unscaled(x + 0.5) - 0.5;
  }

  [[nodiscard]] size_t nearest(const Options& options, int64_t index) const {
    const double x = source(options, index);
    Rounding rounding = options.rounding;
    if (rounding == Rounding::by_direction) {
      rounding = scale.to < scale.from ? Rounding::ceil : Rounding::floor;
    }
    const double whole = rounding == Rounding::prefer_floor  ? std::ceil(x - 0.5)
                         : rounding == Rounding::prefer_ceil ? std::floor(x + 0.5)
                         : rounding == Rounding::floor       ? std::floor(x)
                                                             : std::ceil(x);
    return whole > 0 ? static_cast<size_t>(std::min(whole, static_cast<double>(input - 1))) : 0;
  }
};

/// Those that shrink come first, so that no step makes more than the input or the output holds.
/// Inner axes, whose slices are thin and slow, are taken while the tensor is small.
PerAxis<ResizedAxis> changed_axes(const Invocation& call, const Options& options) {
  const ShapeView input = call.inputs[kImage].shape;
  const PerAxis<int64_t> axes = resized_axes(call.attributes, input.size());
  const TensorView scales = call.input(options.scales_input);
  PerAxis<ResizedAxis> changed;
  for (const bool shrinks : {true, false}) {
    for (size_t turn = 0; turn < axes.size(); ++turn) {
      const size_t i = shrinks ? turn : axes.size() - 1 - turn;
      const auto axis = static_cast<size_t>(axes[i]);
      ResizedAxis each{axis, input[axis], call.output().shape[axis]};
      if (scales && scales.size() > 0) {
        each.scale = {element_at<double>(scales, i)};
      } else if (options.policy == AspectPolicy::stretch) {
        each.scale = {static_cast<double>(each.output), static_cast<double>(each.input)};
      } else {
        each.scale = common_scale(options.policy, input, axes, call.integers(kSizes));
      }
      if (options.crops()) {
        each.start = element_at<double>(call.inputs[kRegion], i);
        each.end = element_at<double>(call.inputs[kRegion], axes.size() + i);
      }
      if (!each.is_unchanged() && shrinks == (each.output < each.input)) changed.push_back(each);
    }
  }
  return changed;
}

/// Every slice of the output along the axis is a copy of one of the input's.
void pick_along(const ResizedAxis& axis, const Options& options, const TensorView& from,
                const TensorView& to, const Invocation& call) {
  const Tensor table(call.allocator, ElementType::int64, Shape{axis.output});
  for (int64_t i = 0; i < axis.output; ++i)
    table.as<int64_t>()[i] = static_cast<int64_t>(axis.nearest(options, i));
  gather_runs(call, IndexedRuns::along({from.shape, axis.axis, axis.axis + 1}, table.view()), from,
              to.data);
}

/// `from` is float64.
void interpolate_along(size_t axis, double most_taps, StencilOf stencil_of, const TensorView& from,
                       const TensorView& to, Allocator& allocator) {
  const AxisSplit split(from.shape, axis, axis + 1);
  const auto length = static_cast<size_t>(to.shape[axis]);
  // Thin slices go in blocks, so that the output is still written in long runs.
  constexpr size_t kRun = 512;
  std::vector<Stencil> stencils(std::min(ceil_div(kRun, split.inner), length));
  // A stencil has two lists, which double.
  const double taps = static_cast<double>(stencils.size()) * most_taps;
  const CountedBytes counted(
      allocator, static_cast<size_t>(std::min(4 * sizeof(Stencil::Tap) * taps, 0x1p31)));
  const Tensor sums(allocator, ElementType::float64,
                    Shape{static_cast<int64_t>(stencils.size() * split.inner)});
  for (size_t first = 0; first < length; first += stencils.size()) {
    const auto block = std::span(stencils).first(std::min(stencils.size(), length - first));
    for (auto index = static_cast<int64_t>(first); Stencil& stencil : block)
      stencil_of(index++, stencil);
    const std::span run(sums.as<double>(), block.size() * split.inner);
    for (size_t outer = 0; outer < split.outer; ++outer) {
      const double* slices = from.as<double>() + outer * split.length * split.inner;
      std::ranges::fill(run, 0.0);
      for (double* out = run.data(); const Stencil& stencil : block) {
        count_work(stencil.taps().size() * split.inner);
        for (const auto [index, weight] : stencil.taps()) {
          const double* x = slices + index * split.inner;
          for (size_t i = 0; i < split.inner; ++i) out[i] += x[i] * weight;
        }
        out += split.inner;
      }
      if (!is_floating(to.type)) {
        for (double& x : run) x = std::nearbyint(x);
      }
      write_elements(run.data(), run.size(), to, (outer * length + first) * split.inner);
    }
  }
}

/// Fills the slices that a crop takes from beyond the input.
void extrapolate(const ResizedAxis& axis, const Options& options, const Invocation& call) {
  const double outside_value = call.attributes.real("extrapolation_value", 0);
  const AxisSplit split(call.output().shape, axis.axis, axis.axis + 1);
  for (size_t slice = 0; slice < split.outer * split.length; ++slice) {
    const double x = axis.source(options, static_cast<int64_t>(slice % split.length));
    if (x >= 0 && x <= static_cast<double>(axis.input - 1)) continue;
    for (size_t i = 0; i < split.inner; ++i) {
      write_elements(&outside_value, 1, call.output(), slice * split.inner + i);
    }
  }
}

void resize(const Invocation& call) {
  resize_by_axis(call, ElementType::float64,
                 [&](size_t axis, double most_taps, StencilOf stencil_of, const TensorView& from,
                     const TensorView& to) {
                   interpolate_along(axis, most_taps, stencil_of, from, to, call.allocator);
                 });
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Resize",
      "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
      "extrapolation_value keep_aspect_ratio_policy mode nearest_mode"},
     1,
     4,
     resize_type,
     resize_shape,
     resize,
     Operator::kAnyRank,
     0b1110},
    {{"Upsample", "mode scales"},
     2,
     2,
     resize_type,
     resize_shape,
     resize,
     Operator::kAnyRank,
     0b10,
     1,
     {"scales"}},
});

}  // namespace

void resize_by_axis(const Invocation& call, ElementType type, InterpolateAlong interpolate) {
  const Options options(call.node);
  const PerAxis<ResizedAxis> axes = changed_axes(call, options);
  const TensorView& input = call.inputs[kImage];
  // PyTorch and onnxruntime copy an image whose size stays, even if a scale is not quite 1.
  const bool keeps_size = std::ranges::equal(input.shape, call.output().shape);
  if (axes.empty() || (keeps_size && !options.crops())) return call.copy(input, call.output().data);
  const bool picks = options.filter.kind == Filter::kNearest;
  const Border border = call.attributes.flag("exclude_outside") ? Border::zeros : Border::edge;

  Tensor image = picks || input.type == type ? Tensor() : converted(call.allocator, input, type);
  for (const ResizedAxis& axis : axes) {
    const TensorView from = image ? image.view() : input;
    Shape shape = from.shape;
    shape[axis.axis] = axis.output;
    const Tensor next = &axis == &axes.back() ? Tensor() : Tensor(call.allocator, from.type, shape);
    const TensorView to = next ? next.view() : call.output();
    // A filter that blurs reaches as far as the image shrinks.
    Filter filter = options.filter;
    if (call.attributes.flag("antialias"))
      filter.stretch = std::max(axis.scale.from / axis.scale.to, 1.0);
    const auto stencil_of = [&](int64_t index, Stencil& stencil) {
      stencil.clear();
      stencil.add_axis(axis.source(options, index), axis.input, filter, border);
      stencil.normalize();
    };
    picks ? pick_along(axis, options, from, to, call)
          : interpolate(axis.axis, 2 * filter.reach() + 1, stencil_of, from, to);
    image = next;
  }
  if (!options.crops()) return;
  for (const ResizedAxis& axis : axes) extrapolate(axis, options, call);
}

std::span<const Operator> resize_operators() { return kOperators; }

}  // namespace twinfer::engine
