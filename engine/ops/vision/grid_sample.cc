// GridSample, and AffineGrid, which makes its grids. In a grid, an image spans -1 to 1, and a
// point's coordinates are listed from the innermost axis outwards.
#include "engine/ops/vision/grid_sample.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

void grid_sample_type(const Inference& node) {
  if (!is_floating(node.type(1))) reject({"the grid must be floating point, not ", node.type(1)});
  [[maybe_unused]] const GridSampling checked(node.attributes);
  like_first(node);
}

void grid_sample_shape(const Inference& node) {
  require_rank_at_least(node, 0, 3);
  Dims shape = node.shape(0);
  Dims grid(shape.size(), Dim::unknown());
  grid.front() = shape[0];
  grid.back() = std::ssize(shape) - 2;
  require_shape(node, 1, grid, "the grid");
  std::copy(node.shape(1).begin() + 1, node.shape(1).end() - 1, shape.begin() + 2);
  node.set_shape(shape);
}

void grid_sample(const Invocation& call) {
  const GridSampling sampling(call.attributes);
  const Tensor image = call.widened(0);
  const Tensor grid = call.widened(1);
  const Tensor result(call.allocator, ElementType::float64, call.output().shape);
  const ShapeView space = call.inputs[0].shape.subspan(2);
  const size_t image_size = element_count(space);
  const AxisSplit split(result.shape(), 1, 2);
  // A coordinate that is meant to lie half-way between pixels does so only when it is rounded to
  // the grid's own type.
  const bool rounds =
      sampling.filter.kind == Filter::kNearest && call.inputs[1].type != ElementType::float64;

  Stencil stencil;
  for (size_t point = 0; point < split.outer * split.inner; ++point) {
    stencil.clear();
    for (size_t axis = 0; axis < space.size(); ++axis) {
      const double x = grid.as<double>()[(point + 1) * space.size() - 1 - axis];
      stencil.add_axis(rounds ? sampling.position(static_cast<float>(x), space[axis])
                              : sampling.position(x, space[axis]),
                       space[axis], sampling.filter, sampling.border);
    }
    for (size_t channel = 0; channel < split.length; ++channel) {
      const size_t plane = point / split.inner * split.length + channel;
      result.as<double>()[plane * split.inner + point % split.inner] =
          stencil.read(image.as<double>() + plane * image_size);
    }
  }
  convert(result.view(), call.output());
}

void affine_grid_shape(const Inference& node) {
  auto shape = node.integers(1);
  if (!shape) return;
  const int64_t rank = std::ssize(*shape) - 2;
  if (rank != 2 && rank != 3) reject({"the size must list 4 or 5 dimensions, not ", shape->size()});
  require_shape(node, 0, {shape->front(), rank, rank + 1}, "theta");
  shape->erase(shape->begin() + 1);
  shape->emplace_back(rank);
  node.set_shape(*shape);
}

void affine_grid(const Invocation& call) {
  const Tensor theta = call.widened(0);
  const TensorView& output = call.output();
  const auto rank = static_cast<size_t>(output.shape.back());
  const bool aligns_corners = call.attributes.flag("align_corners");
  for (size_t point = 0; point < output.size() / rank; ++point) {
    PerAxis<double> from;
    size_t rest = point;
    for (size_t axis = rank; axis > 0; --axis) {
      const auto size = static_cast<size_t>(output.shape[axis]);
      const auto index = static_cast<double>(rest % size);
      const auto length = static_cast<double>(size);
      from.push_back(aligns_corners ? 2 * index / std::max(length - 1, 1.0) - 1
                                    : (2 * index + 1) / length - 1);
      rest /= size;
    }
    from.push_back(1);
    const double* matrix = theta.as<double>() + rest * rank * from.size();
    for (size_t row = 0; row < rank; ++row) {
      double sum = 0;
      for (const double x : from) sum += *matrix++ * x;
      write_elements(&sum, 1, output, point * rank + row);
    }
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"GridSample", "align_corners mode padding_mode"},
     2,
     2,
     grid_sample_type,
     grid_sample_shape,
     grid_sample},
    {{"AffineGrid", "align_corners"},
     2,
     2,
     first_floating,
     affine_grid_shape,
     affine_grid,
     0,
     0b10},
});

}  // namespace

GridSampling::GridSampling(const Attributes& attributes)
    : aligns_corners(attributes.flag("align_corners")) {
  // Opset 20 renamed the last two.
  constexpr std::array kKinds{Filter::kLinear, Filter::kNearest, Filter::kCubic, Filter::kLinear,
                              Filter::kCubic};
  filter.kind =
      kKinds[attributes.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"})];
  const std::array borders{Border::zeros, Border::edge,
                           aligns_corners ? Border::mirror_at_centers : Border::mirror_at_edges};
  border = borders[attributes.choice("padding_mode", {"zeros", "border", "reflection"})];
}

std::span<const Operator> grid_sample_operators() { return kOperators; }

}  // namespace twinfer::engine
