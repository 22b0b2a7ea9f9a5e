// Col2Im, which adds blocks back into the image that they were cut from.
#include "engine/ops/catalog.h"
#include "engine/ops/nn/window.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

enum Input : size_t { kColumns, kImageShape, kBlockShape };

void col2im_shape(const Inference& node) {
  require_shape(node, kColumns, Dims(3, Dim::unknown()), "the input");
  const Dims& columns = node.shape(kColumns);
  const auto image = node.integers(kImageShape);
  if (!image) return;
  Dims shape{columns[0], Dim::unknown()};
  shape.insert(shape.end(), image->begin(), image->end());
  node.set_shape(shape);
  require_shape(node, kBlockShape, {std::ssize(*image)}, "block_shape");
  const auto block = node.constants(kBlockShape);
  if (!block) return;

  const Window window(node.attributes, *block);
  Dim blocks = 1;
  for (size_t i = 0; i < window.rank(); ++i) {
    const Dim& size = (*image)[i];
    if (size.is_constant()) checked_byte_size(ElementType::uint8, Shape{size.value()});
    blocks = blocks * window.output_size(i, size);
  }
  if (constants_of(*image) && blocks.is_unknown()) {
    fail(ErrorCode::limit_exceeded, {"the image has more than 2^40 blocks"});
  }
  unify(columns[2], blocks, "the numbers of columns and of blocks in the image");
  const Dim block_size = product(to_dims(*block));
  shape[1] = floor_div(columns[1], block_size);
  if (never_equal(shape[1] * block_size, columns[1])) {
    reject({"columns of shape ", to_text(columns), " do not hold whole blocks of ",
            ShapeView(*block)});
  }
  node.set_shape(shape);
}

void col2im(const Invocation& call) {
  const Tensor columns = call.widened(kColumns);
  const Tensor result(call.allocator, ElementType::float64, call.output().shape);
  std::fill_n(result.as<double>(), result.size(), 0.0);
  const ShapeView image = call.output().shape.subspan(2);
  const Shape block = call.integers(kBlockShape);
  const Window window(call.attributes, block);
  Shape places;
  for (size_t i = 0; i < image.size(); ++i)
    places.push_back(window.output_size(i, image[i]).value());
  const size_t image_size = element_count(image);
  const size_t block_size = element_count(block);
  const size_t blocks = element_count(places);

  const double* column = columns.as<double>();
  window.slide(image, places, call.allocator, [&](auto taps, double) {
    for (size_t plane = 0; plane < result.size() / image_size; ++plane) {
      for (const Window::Tap& tap : taps) {
        result.as<double>()[plane * image_size + tap.input] +=
            column[(plane * block_size + tap.kernel) * blocks];
      }
    }
    ++column;
  });
  convert(result.view(), call.output());
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"Col2Im", "dilations pads strides"}, 3, 3, like_first, col2im_shape, col2im, 0, 0b110},
});

}  // namespace

std::span<const Operator> col2im_operators() { return kOperators; }

}  // namespace twinfer::engine
