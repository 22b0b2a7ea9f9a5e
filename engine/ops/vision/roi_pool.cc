// RoiAlign and MaxRoiPool, which pool regions of interest to one size.
#include <cmath>
#include <limits>

#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"
#include "engine/ops/vision/interpolation.h"
#include "engine/ops/vision/roi_pool.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kImages, kRegions, kImageIndices };

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Along one side of a bin. It bounds the time that a wild region can take.
constexpr int64_t kMostSamples = 4096;

void set_pooled_shape(const Inference& node, int64_t region_size, int64_t height, int64_t width) {
  require_shape(node, kImages, Dims(4, Dim::unknown()), "the input");
  require_shape(node, kRegions, {Dim::unknown(), region_size}, "the list of regions");
  const Dim& regions = node.shape(kRegions)[0];
  require_shape(node, kImageIndices, {regions}, "batch_indices");
  if (height < 1 || width < 1) reject({"cannot pool to ", height, " by ", width});
  node.set_shape({regions, node.shape(kImages)[1], height, width});
}

/// The first element of a region's image.
const double* image_at(const Tensor& images, double index, size_t region) {
  return images.as<double>() +
         image_of_region(index, images.shape()[0], region) * AxisSplit(images.shape(), 0, 1).inner;
}

/// Adds an axis at one sample of a bin.
void add_sample(Stencil& stencil, const SampledSide& side, size_t bin, size_t sample,
                int64_t size) {
  stencil.add_axis(side.position(bin, sample, size).value_or(-kInfinity), size, {Filter::kLinear},
                   Border::zeros);
}

/// As ONNX defines it, the maximum is over the four weighted pixels, and not over their sum.
double largest_term(const Stencil& stencil, const double* plane) {
  double most = stencil.taps().size() < 4 ? 0 : -kInfinity;
  for (const Stencil::Tap& tap : stencil.taps())
    most = std::max(most, plane[tap.index] * tap.weight);
  return most;
}

void roi_align_type(const Inference& node) {
  if (!is_floating(node.type(kRegions)) || !is_index(node.type(kImageIndices))) {
    reject({"it takes floating-point regions and int64 indices, not ", node.type(kRegions), " and ",
            node.type(kImageIndices)});
  }
  [[maybe_unused]] const AlignOptions checked(node.node);
  first_floating(node);
}

void roi_align_shape(const Inference& node) {
  set_pooled_shape(node, 4, node.attributes.integer("output_height", 1),
                   node.attributes.integer("output_width", 1));
}

void roi_align(const Invocation& call) {
  const AlignOptions options(call.node);
  const Tensor images = call.widened(kImages);
  const Tensor regions = call.widened(kRegions);
  const Tensor result(call.allocator, ElementType::float64, call.output().shape);
  const AxisSplit split(result.shape(), 1, 2);
  const size_t plane_size = AxisSplit(images.shape(), 1, 2).inner;
  const auto width = static_cast<size_t>(result.shape()[3]);
  std::fill_n(result.as<double>(), result.size(), 0.0);

  Stencil stencil;
  for (size_t region = 0; region < split.outer; ++region) {
    const double* image =
        image_at(images, element_at<double>(call.inputs[kImageIndices], region), region);
    const double* box = regions.as<double>() + region * 4;
    const SampledSide y(options, box[1], box[3], result.shape()[2], region);
    const SampledSide x(options, box[0], box[2], result.shape()[3], region);
    const size_t samples = y.samples * x.samples;
    for (size_t bin = 0; bin < split.inner; ++bin) {
      for (size_t sample = 0; sample < samples; ++sample) {
        count_work(split.length);
        stencil.clear();
        add_sample(stencil, y, bin / width, sample / x.samples, images.shape()[2]);
        add_sample(stencil, x, bin % width, sample % x.samples, images.shape()[3]);
        for (size_t channel = 0; channel < split.length; ++channel) {
          const double* plane = image + channel * plane_size;
          double& out = result.as<double>()[(region * split.length + channel) * split.inner + bin];
          if (options.takes_maximum) {
            out = std::max(sample == 0 ? -kInfinity : out, largest_term(stencil, plane));
          } else {
            out += stencil.read(plane) / static_cast<double>(samples);
          }
        }
      }
    }
  }
  convert(result.view(), call.output());
}

void max_roi_pool_shape(const Inference& node) {
  const ShapeView pooled = node.attributes.integers("pooled_shape");
  if (pooled.size() != 2) reject({"pooled_shape ", pooled, " must be a height and a width"});
  set_pooled_shape(node, 5, pooled[0], pooled[1]);
}

/// The pixels of one bin along one side of a region, whose ends are rounded to whole pixels.
struct PixelRange {
  PixelRange(double low, double high, float scale, size_t bin, int64_t bins, int64_t size) {
    const float start = std::round(static_cast<float>(low) * scale);
    const float length = std::max(std::round(static_cast<float>(high) * scale) - start + 1, 1.F);
    const float bin_size = length / static_cast<float>(bins);
    const auto inside = [&](double x) {
      return x > 0 ? static_cast<size_t>(std::min(x, static_cast<double>(size))) : 0;
    };
    first = inside(start + std::floor(static_cast<float>(bin) * bin_size));
    last = inside(start + std::ceil(static_cast<float>(bin + 1) * bin_size));
  }

  size_t first;
  size_t last;
};

void max_roi_pool(const Invocation& call) {
  const Tensor images = call.widened(kImages);
  const Tensor regions = call.widened(kRegions);
  const TensorView& output = call.output();
  const AxisSplit split(output.shape, 1, 2);
  const size_t plane_size = AxisSplit(images.shape(), 1, 2).inner;
  const auto image_width = static_cast<size_t>(images.shape()[3]);
  const auto width = static_cast<size_t>(output.shape[3]);
  const float scale = call.attributes.real("spatial_scale", 1);

  for (size_t plane = 0; plane < split.outer * split.length; ++plane) {
    const size_t region = plane / split.length;
    const double* box = regions.as<double>() + region * 5;
    const double* pixels = image_at(images, box[0], region) + plane % split.length * plane_size;
    for (size_t bin = 0; bin < split.inner; ++bin) {
      const PixelRange rows(box[2], box[4], scale, bin / width, output.shape[2], images.shape()[2]);
      const PixelRange columns(box[1], box[3], scale, bin % width, output.shape[3],
                               images.shape()[3]);
      double most = rows.first < rows.last && columns.first < columns.last ? -kInfinity : 0;
      for (size_t y = rows.first; y < rows.last; ++y) {
        count_work(columns.last);
        for (size_t x = columns.first; x < columns.last; ++x) {
          most = std::max(most, pixels[y * image_width + x]);
        }
      }
      write_elements(&most, 1, output, plane * split.inner + bin);
    }
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"RoiAlign",
      "coordinate_transformation_mode mode output_height output_width sampling_ratio "
      "spatial_scale"},
     3,
     3,
     roi_align_type,
     roi_align_shape,
     roi_align},
    {{"MaxRoiPool", "pooled_shape spatial_scale"},
     2,
     2,
     all_floating,
     max_roi_pool_shape,
     max_roi_pool},
});

}  // namespace

size_t image_of_region(double index, int64_t batch, size_t region) {
  if (!(index >= 0 && index < static_cast<double>(batch))) {
    reject({"region ", region, " names an image outside the batch of ", batch});
  }
  return static_cast<size_t>(index);
}

AlignOptions::AlignOptions(const Node& node)
    : takes_maximum(node.attributes.choice("mode", {"avg", "max"}) == 1),
      centers_pixels(node.attributes.choice("coordinate_transformation_mode",
                                            {"half_pixel", "output_half_pixel"}) == 0 &&
                     node.opset >= 16),
      samples(node.attributes.integer("sampling_ratio", 0)),
      scale(node.attributes.real("spatial_scale", 1)) {
  if (samples < 0 || samples > kMostSamples) {
    reject({"sampling_ratio must be from 0 to ", kMostSamples, ", but is ", samples});
  }
}

SampledSide::SampledSide(const AlignOptions& options, double low, double high, int64_t bins,
                         size_t region) {
  // In float32, so that a side that was meant to be whole gets no extra sample.
  const float shift = options.centers_pixels ? 0.5F : 0;
  const float first = static_cast<float>(low) * options.scale - shift;
  float length = static_cast<float>(high) * options.scale - shift - first;
  if (!options.centers_pixels && length < 1) length = 1;
  const float wanted = options.samples > 0 ? static_cast<float>(options.samples)
                                           : std::ceil(length / static_cast<float>(bins));
  if (!(wanted <= kMostSamples)) reject({"region ", region, " is too large, or is not a number"});
  start = first;
  bin_size = double{length} / static_cast<double>(bins);
  samples = wanted > 0 ? static_cast<size_t>(wanted) : 0;
}

std::optional<double> SampledSide::position(size_t bin, size_t sample, int64_t size) const {
  const double within = (static_cast<double>(sample) + 0.5) / static_cast<double>(samples);
  const double x = start + (static_cast<double>(bin) + within) * bin_size;
  const auto length = static_cast<double>(size);
  if (!(x >= -1 && x <= length)) return std::nullopt;
  return std::max(std::min(x, length - 1), 0.0);
}

std::span<const Operator> roi_pool_operators() { return kOperators; }

}  // namespace twinfer::engine
