// Operators on images, signals and sequences: what they refuse, and how they reach tuned layers.
// Their values are checked by the cases in tests/cases.
#include <gtest/gtest.h>

#include <array>
#include <limits>

#include "tests/engine/support/oracle.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

Array list(const std::vector<float>& numbers) {
  return Array::floats({std::ssize(numbers)}, numbers);
}
Array zeros(const Sizes& shape) { return Array::random(shape, 1, 0, 0); }
Array integer(double number) { return Array::of(ElementType::int64, {}, {number}); }

/// Runs one node, whose operands are all fed, and expects an error that names it and says `cause`.
void expect_refusal(const char* cause, const char* op, const std::vector<Array>& operands,
                    const Attributes& attributes = {}) {
  Model model(22);
  std::array<Name, 5> names;
  for (size_t i = 0; i < operands.size(); ++i) names.at(i) = model.input(operands[i]);
  model.output(model.op(op, {names[0], names[1], names[2], names[3], names[4]}, attributes));
  const std::string error = error_of([&] { run(model); });
  EXPECT_NE(error.find(cause), std::string::npos) << error;
  EXPECT_NE(error.find(op), std::string::npos) << error;
}

TEST(Resize, RefusesBadArguments) {
  const Array image = zeros({2, 3});
  const Array none = list({});
  expect_refusal("scales or sizes", "Resize", {image});
  expect_refusal("scales or sizes", "Resize", {image, none, list({1, 2}), Array::integers({2, 3})});
  expect_refusal("3 and 2", "Resize", {image, none, list({1, 2, 2})});
  expect_refusal("positive", "Resize", {image, none, list({1, 0})});
  expect_refusal("positive", "Resize", {image, none, list({1, kNaN})});
  expect_refusal("2^40", "Resize", {image, none, list({1, kInfinity})});
  expect_refusal("negative", "Resize", {image, none, none, Array::integers({2, -1})});
  expect_refusal("empty axis", "Resize", {zeros({2, 0}), none, none, Array::integers({2, 2})});
  expect_refusal("twice", "Resize", {image, none, list({2, 2})}, {{"axes", {1, -1}}});
  expect_refusal("mode \"area\"", "Resize", {image, none, list({2, 2})}, {{"mode", "area"}});
  expect_refusal("roi", "Resize", {image, none, list({2, 2})},
                 {{"coordinate_transformation_mode", "tf_crop_and_resize"}});
}

TEST(Resize, ExtrapolatesForAWildRegion) {
  for (const char* mode : {"nearest", "cubic"}) {
    Model model;
    const Name region = model.input(list({kNaN, 1e30F}));
    model.output(model.op("Resize", {model.input({4}), region, "", model.integers({2})},
                          {{"mode", mode},
                           {"coordinate_transformation_mode", "tf_crop_and_resize"},
                           {"extrapolation_value", 7.F}}));
    expect_everywhere(model, {list({7, 7})});
  }
}

TEST(Resize, RoundsIntegersAndKeepsTheirRange) {
  Model model;
  const Name x = model.input(Array::of(ElementType::uint8, {2}, {0, 255}));
  for (const char* mode : {"linear", "cubic"}) {
    model.output(model.op("Resize", {x, "", "", model.integers({4})}, {{"mode", mode}}));
  }
  // Before rounding, the cubic's values are 255 / 256 times -27, 58, 198 and 283.
  expect_everywhere(model, {Array::of(ElementType::uint8, {4}, {0, 64, 191, 255}),
                            Array::of(ElementType::uint8, {4}, {0, 58, 197, 255})});
}

TEST(ConvTranspose, RefusesBadArguments) {
  const Array signal = zeros({1, 4, 3});
  const Array weights = zeros({4, 2, 2});
  expect_refusal("does not fit", "ConvTranspose", {signal, zeros({2, 4, 2})});
  expect_refusal("3 groups", "ConvTranspose", {signal, weights}, {{"group", 3}});
  expect_refusal("bias", "ConvTranspose", {signal, weights, zeros({4})});
  expect_refusal("negative", "ConvTranspose", {signal, weights}, {{"pads", {3, 3}}});
  expect_refusal("output_padding", "ConvTranspose", {signal, weights}, {{"output_padding", {-1}}});
  expect_refusal("output_shape", "ConvTranspose", {signal, weights}, {{"output_shape", {4, 4}}});
}

TEST(ConvTranspose, SamePaddingFillsAStrideLongerThanTheKernel) {
  Model model;
  const Name weights = model.constant(Array::floats({1, 1, 1}, {2}));
  model.output(
      model.op("ConvTranspose",
               {model.input(Array::floats({1, 1, 2}, {3, 4})), weights, model.constant(list({1}))},
               {{"strides", {3}}, {"auto_pad", "SAME_LOWER"}}));
  expect_everywhere(model, {Array::floats({1, 1, 6}, {7, 1, 1, 9, 1, 1})});
}

TEST(ConvTranspose, IsLikeTheReferenceAcrossStripsAndThreads) {
  for (const int groups : {1, 2, 12}) {
    Model model;
    const Name image = model.input({2, 12, 3, 150});
    model.output(model.op(
        "ConvTranspose", {image, model.weights({12, 36 / groups, 2, 5}), model.weights({36})},
        {{"group", groups}, {"strides", {2, 3}}, {"dilations", {1, 2}}, {"pads", {0, 4, 1, 1}}}));
    expect_like_reference(model);
  }
}

TEST(Decoder, StaysChannelsLast) {
  Model model;
  Name x = model.op("Conv", {model.input({1, 4, 5, 6}), model.weights({8, 4, 1, 1})});
  x = model.op("Resize", {x, "", model.constant(list({1, 1, 2, 3}))}, {{"mode", "linear"}});
  x = model.op("ConvTranspose", {x, model.weights({8, 3, 2, 2})}, {{"strides", {2, 2}}});
  model.output(model.op("Relu", {model.op("Mul", {x, model.weights({3, 1, 1})})}));
  EXPECT_EQ(steps_of(model), "Transpose FusedConv Resize FusedConvTranspose Transpose");
  expect_like_reference(model);
}

TEST(Recurrent, RefusesBadArguments) {
  const Array x = zeros({3, 1, 2});
  const Array w = zeros({1, 8, 2});
  expect_refusal("W has shape", "LSTM", {x, zeros({1, 8, 3}), w});
  expect_refusal("R has shape", "GRU", {x, w, w});
  expect_refusal("R has shape", "LSTM", {x, w, w}, {{"direction", "bidirectional"}});
  expect_refusal("direction \"up\"", "LSTM", {x, w, w}, {{"direction", "up"}});
  expect_refusal("clip", "LSTM", {x, w, w}, {{"clip", -1.F}});
  for (const double length : {-1, 4}) {
    expect_refusal("but the input has 3 steps", "LSTM",
                   {x, w, w, zeros({1, 16}), Array::of(ElementType::int32, {1}, {length})});
  }
}

TEST(Recurrent, IsLikeTheReferenceAtAnySize) {
  constexpr int64_t kHidden = 70;
  for (const auto& [op, gates] : {std::pair{"RNN", 1}, {"GRU", 3}, {"LSTM", 4}}) {
    for (const Sizes& input : {Sizes{3, 25, 5}, {0, 2, 5}, {2, 0, 5}}) {
      Model model;
      const int64_t units = gates * kHidden;
      const auto outputs =
          model.op(op,
                   {model.input(input), model.weights({2, units, 5}),
                    model.weights({2, units, kHidden}, -0.1F, 0.1F), model.weights({2, 2 * units})},
                   {{"direction", "bidirectional"}}, 2);
      for (const Name output : outputs) model.output(output);
      expect_like_reference(model);
    }
  }
}

TEST(Signal, RefusesBadArguments) {
  const Array signal = zeros({1, 8, 1});
  expect_refusal("1 for real", "DFT", {zeros({1, 8, 3})});
  expect_refusal("real signal", "DFT", {zeros({1, 8, 2})}, {{"onesided", 1}});
  expect_refusal("at least 1", "DFT", {signal, integer(0)});
  expect_refusal("last axis", "DFT", {signal, integer(8), integer(-1)});
  expect_refusal("frame_step", "STFT", {signal, integer(0), zeros({4})});
  expect_refusal("longer than the signal", "STFT", {signal, integer(1), zeros({9})});
  expect_refusal("window", "STFT", {signal, integer(1), zeros({4}), integer(5)});
  expect_refusal("at least 0", "HannWindow", {integer(-1)});
  expect_refusal("half the sample rate", "MelWeightMatrix",
                 {integer(8), integer(16), integer(8000), list({0}), list({20000})});
}

TEST(Sampling, RefusesBadArguments) {
  const Array image = zeros({1, 2, 4, 4});
  expect_refusal("grid", "GridSample", {image, zeros({1, 2, 2, 3})});
  expect_refusal("theta", "AffineGrid", {zeros({1, 3, 4}), Array::integers({1, 1, 2, 2})});
  expect_refusal("offset", "DeformConv", {image, zeros({1, 2, 2, 2}), zeros({1, 4, 3, 3})});
  expect_refusal("outside the batch", "RoiAlign", {image, zeros({1, 4}), Array::integers({1})});
  expect_refusal("too large", "RoiAlign",
                 {image, Array::floats({1, 4}, {0, 0, 1e30F, 1}), Array::integers({0})});
  expect_refusal("outside the batch", "MaxRoiPool",
                 {image, Array::floats({1, 5}, {kNaN, 0, 0, 1, 1})}, {{"pooled_shape", {1, 1}}});
  expect_refusal("index 2", "MaxUnpool",
                 {zeros({1, 1, 1}), Array::of(ElementType::int64, {1, 1, 1}, {2})},
                 {{"kernel_shape", {2}}});
  expect_refusal("blocks", "Col2Im",
                 {zeros({1, 4, 5}), Array::integers({3, 3}), Array::integers({2, 2})});
  expect_refusal("whole blocks", "Col2Im",
                 {zeros({1, 5, 4}), Array::integers({3, 3}), Array::integers({2, 2})});
}

TEST(GridSample, TakesAnyCoordinate) {
  Model model;
  const Name signal = model.input(Array::floats({1, 1, 2}, {3, 5}));
  const Name grid = model.input(Array::floats({1, 4, 1}, {kNaN, -kInfinity, kInfinity, 1e30F}));
  model.output(model.op("GridSample", {signal, grid}));
  model.output(model.op("GridSample", {signal, grid}, {{"padding_mode", "border"}}));
  expect_everywhere(
      model, {Array::floats({1, 1, 4}, {0, 0, 0, 0}), Array::floats({1, 1, 4}, {3, 3, 5, 5})});
}

TEST(NonMaxSuppression, RefusesBadArguments) {
  const Array boxes = zeros({1, 3, 4});
  const Array scores = zeros({1, 2, 3});
  expect_refusal("boxes", "NonMaxSuppression", {zeros({1, 3, 5}), scores});
  expect_refusal("scores", "NonMaxSuppression", {boxes, zeros({1, 2, 4})});
  expect_refusal("one number", "NonMaxSuppression", {boxes, scores, Array::integers({1, 2})});
  expect_refusal("iou_threshold", "NonMaxSuppression", {boxes, scores, integer(1), list({2})});
}

TEST(NonMaxSuppression, PassesOverNanScoresAndTakesNoBoxes) {
  Model model;
  const Name most = model.integers({9});
  const Name scores = model.input(Array::floats({1, 1, 3}, {1, kNaN, 2}));
  model.output(model.op("NonMaxSuppression", {model.input(zeros({1, 3, 4})), scores, most}));
  model.output(
      model.op("NonMaxSuppression", {model.input({1, 0, 4}), model.input({1, 2, 0}), most}));
  expect_everywhere(model, {Array::of(ElementType::int64, {2, 3}, {0, 0, 2, 0, 0, 0}),
                            Array::of(ElementType::int64, {0, 3}, {})});
}

TEST(Normalization, RefusesBadArguments) {
  const Array image = zeros({1, 4, 2});
  expect_refusal("num_groups 3", "GroupNormalization", {image, zeros({4}), zeros({4})},
                 {{"num_groups", 3}});
  expect_refusal("parameter", "GroupNormalization", {image, zeros({2}), zeros({2})},
                 {{"num_groups", 2}});
  expect_refusal("1 or 2", "LpNormalization", {image}, {{"p", 3}});
  expect_refusal("at least 1", "LRN", {image}, {{"size", 0}});
  expect_refusal("axis 3", "MeanVarianceNormalization", {image});
}

TEST(GroupNormalization, HasParametersForEachGroupInOpset18) {
  Model model(18);
  const Name x = model.input(Array::floats({1, 4}, {1, 3, 8, 4}));
  model.output(model.op("GroupNormalization",
                        {x, model.constant(list({2, 3})), model.constant(list({10, 20}))},
                        {{"num_groups", 2}, {"epsilon", 0.F}}));
  expect_everywhere(model, {Array::floats({1, 4}, {8, 12, 23, 17})});
}

}  // namespace
}  // namespace twinfer::test
