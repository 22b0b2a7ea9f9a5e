// Each case gives the steps that the cpu backend must run, and must agree with the reference.
#include <gtest/gtest.h>

#include <cmath>

#include "tests/engine/support/oracle.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

struct Case {
  const char* name;
  Name (*build)(Model&, Name x);
  const char* steps;
};

void expect_steps(const Sizes& input, std::initializer_list<Case> cases,
                  Declared declared = Declared::sizes) {
  for (const auto& [name, build, steps] : cases) {
    SCOPED_TRACE(name);
    Model m;
    m.output(build(m, m.input(Array::random(input, 0, -4, 4), declared)));
    EXPECT_NO_THROW({
      EXPECT_EQ(steps_of(m), steps);
      expect_like_reference(m);
    });
  }
}

Name with(Model& m, Name x, const char* op, float number) {
  return m.op(op, {x, m.scalar(number)});
}

Name times(Model& m, Name a, Name b) { return m.op("Mul", {a, b}); }

Name erf_gate(Model& m, Name x, float divisor = 1.4142135F, float one = 1) {
  return with(m, m.op("Erf", {with(m, x, "Div", divisor)}), "Add", one);
}

Name relu6_gate(Model& m, Name x, float shift = 3, float top = 6) {
  return m.op("Clip", {with(m, x, "Add", shift), m.scalar(0), m.scalar(top)});
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define GRAPH(expression) \
  []([[maybe_unused]] Model& m, [[maybe_unused]] Name x) { return expression; }

TEST(Passes, FuseGatedActivations) {
  expect_steps(
      {3, 19},
      {
          {"GELU, halved last", GRAPH(with(m, times(m, x, erf_gate(m, x)), "Mul", 0.5F)), "Gelu"},
          {"GELU, x halved", GRAPH(times(m, with(m, x, "Mul", 0.5F), erf_gate(m, x))), "Gelu"},
          {"GELU, gate halved", GRAPH(times(m, with(m, erf_gate(m, x), "Div", 2), x)), "Gelu"},
          {"GELU, not halved", GRAPH(times(m, x, erf_gate(m, x))), "Map"},
          {"another divisor", GRAPH(times(m, x, erf_gate(m, x, 1.414F))), "Map"},
          {"another sum", GRAPH(times(m, x, erf_gate(m, x, 1.4142135F, 2))), "Map"},
          {"another x", GRAPH(times(m, m.input({19}), erf_gate(m, x))), "Map"},
          {"gate is an output", GRAPH(times(m, x, m.output(erf_gate(m, x)))), "Map Mul"},

          {"Swish", GRAPH(times(m, m.op("Sigmoid", {x}), x)), "Swish"},
          {"quick GELU", GRAPH(times(m, x, m.op("Sigmoid", {with(m, x, "Mul", 1.702F)}))), "Swish"},
          {"a gated unit", GRAPH(times(m, x, m.op("Sigmoid", {m.input({19})}))), "Sigmoid Mul"},
          {"a slope for each channel",
           GRAPH(times(m, x, m.op("Sigmoid", {times(m, x, m.weights({19}))}))), "Map"},
          {"a number that adds axes",
           GRAPH(times(m, x, m.op("Sigmoid", {times(m, x, m.weights({1, 1, 1}))}))), "Mul Map"},

          {"hard-swish", GRAPH(with(m, times(m, x, relu6_gate(m, x)), "Div", 6)), "HardSwish"},
          {"by HardSigmoid", GRAPH(times(m, x, m.op("HardSigmoid", {x}, {{"alpha", 1.F / 6}}))),
           "HardSwish"},
          {"another slope", GRAPH(times(m, x, m.op("HardSigmoid", {x}))), "Map"},
          {"another shift", GRAPH(times(m, x, relu6_gate(m, x, 2))), "Map"},
          {"another top", GRAPH(times(m, x, relu6_gate(m, x, 3, 5))), "Map"},
      });
}

struct Norm {
  int64_t mean_axis = -1;
  int64_t variance_axis = -1;
  float power = 2;
  int keepdims = 1;
  bool shows_centered = false;
};

Name standardize(Model& m, Name x, const Norm& norm = {}) {
  const auto mean = [&](Name of, int64_t axis) {
    return m.op("ReduceMean", {of, m.integers({axis})}, {{"keepdims", norm.keepdims}});
  };
  const Name centered = m.op("Sub", {x, mean(x, norm.mean_axis)});
  if (norm.shows_centered) m.output(centered);
  const Name variance = mean(with(m, centered, "Pow", norm.power), norm.variance_axis);
  return m.op("Div", {centered, m.op("Sqrt", {with(m, variance, "Add", 0.01F)})});
}

Name scale_and_shift(Model& m, Name x, const Sizes& shape) {
  return m.op("Add", {m.weights(shape), times(m, x, m.weights(shape))});
}

TEST(Passes, FuseLayerNormalization) {
  constexpr const char* kLongHand = "ReduceMean Sub Pow ReduceMean Map Div";
  expect_steps(
      {7, 7},
      {
          {"bare", GRAPH(standardize(m, x, {.mean_axis = 1})), "LayerNormalization"},
          {"whole", GRAPH(scale_and_shift(m, standardize(m, x), {7})), "LayerNormalization"},
          {"parameters for each row", GRAPH(scale_and_shift(m, standardize(m, x), {7, 1})),
           "LayerNormalization Map"},
          {"parameters that add an axis", GRAPH(scale_and_shift(m, standardize(m, x), {1, 1, 7})),
           "LayerNormalization Map"},
          {"scaled after its shift",
           GRAPH(with(m, m.op("Add", {standardize(m, x), m.weights({7})}), "Mul", 3)),
           "LayerNormalization Mul"},
          {"an inner output", GRAPH(standardize(m, x, {.shows_centered = true})),
           "ReduceMean Sub LayerNormalization"},
          {"mean of another axis", GRAPH(standardize(m, x, {.mean_axis = 0})),
           "ReduceMean Sub RmsNorm"},
          {"variance of another axis", GRAPH(standardize(m, x, {.variance_axis = 0})), kLongHand},
          {"another power", GRAPH(standardize(m, x, {.power = 4})), kLongHand},
          {"axes dropped", GRAPH(standardize(m, x, {.keepdims = 0})),
           "ReduceMean Sub Pow ReduceMean Add Sqrt Div"},
      });
}

Name root_mean_square(Model& m, Name x, int64_t axis = -1) {
  const Name mean = m.op("ReduceMean", {with(m, x, "Pow", 2), m.integers({axis})});
  return m.op("Sqrt", {with(m, mean, "Add", 0.25F)});
}

TEST(Passes, FuseRmsNormalization) {
  expect_steps(
      {19, 19},
      {
          {"divided", GRAPH(times(m, m.weights({19}), m.op("Div", {x, root_mean_square(m, x)}))),
           "RmsNorm"},
          {"by the inverse", GRAPH(times(m, x, m.op("Div", {m.scalar(1), root_mean_square(m, x)}))),
           "RmsNorm"},
          {"a scale for each row",
           GRAPH(times(m, m.op("Div", {x, root_mean_square(m, x)}), m.weights({19, 1}))),
           "RmsNorm Mul"},
          {"another axis", GRAPH(m.op("Div", {x, root_mean_square(m, x, 0)})),
           "Pow ReduceMean Map Div"},
          {"another tensor", GRAPH(m.op("Div", {m.input({19, 19}), root_mean_square(m, x)})),
           "Pow ReduceMean Map Div"},
      });
}

Name tanh_gelu(Model& m, Name x, Name cube, float factor = 0.044715F) {
  const Name inner = with(m, m.op("Add", {x, with(m, cube, "Mul", factor)}), "Mul", 0.7978846F);
  const Name gate = with(m, m.op("Tanh", {inner}), "Add", 1);
  return times(m, with(m, x, "Mul", 0.5F), gate);
}

TEST(Passes, FuseTheTanhFormOfGelu) {
  expect_steps({3, 19},
               {
                   {"by Pow", GRAPH(tanh_gelu(m, x, with(m, x, "Pow", 3))), "Gelu"},
                   {"by products", GRAPH(tanh_gelu(m, x, times(m, times(m, x, x), x))), "Gelu"},
                   {"a square", GRAPH(tanh_gelu(m, x, times(m, x, x))), "Map"},
                   {"another factor", GRAPH(tanh_gelu(m, x, with(m, x, "Pow", 3), 0.05F)), "Map"},
               });
}

Name transpose(Model& m, Name x, const Sizes& order) {
  return m.op("Transpose", {x}, {{"perm", order}});
}

Name scores(Model& m, Name x) {
  return with(m, m.op("MatMul", {x, transpose(m, m.input({2, 5, 5}), {0, 2, 1})}), "Div", 3);
}

Name weigh(Model& m, Name logits, int axis = -1) {
  return m.op("MatMul", {m.op("Softmax", {logits}, {{"axis", axis}}), m.input({2, 5, 5})});
}

TEST(Passes, FuseAttention) {
  expect_steps(
      {2, 5, 5},
      {
          {"plain", GRAPH(weigh(m, scores(m, x))), "FusedAttention"},
          {"scaled queries", GRAPH(weigh(m, scores(m, with(m, x, "Mul", -0.5F)))),
           "FusedAttention"},
          {"mask first", GRAPH(weigh(m, m.op("Add", {m.weights({5, 5}), scores(m, x)}))),
           "FusedAttention"},
          {"queries that are not rows", GRAPH(weigh(m, scores(m, transpose(m, x, {0, 2, 1})))),
           "Transpose FusedAttention"},
          {"results that are not rows", GRAPH(transpose(m, weigh(m, scores(m, x)), {2, 0, 1})),
           "FusedAttention Transpose"},
          {"another axis", GRAPH(weigh(m, scores(m, x), 1)), "Transpose MatMul Div Softmax MatMul"},
          {"scores are an output", GRAPH(weigh(m, m.output(scores(m, x)))),
           "Transpose MatMul Div Softmax MatMul"},
          {"a mask that multiplies", GRAPH(weigh(m, times(m, scores(m, x), m.weights({5})))),
           "Transpose MatMul Map Softmax MatMul"},
          {"a mask that adds an axis",
           GRAPH(weigh(m, m.op("Add", {scores(m, x), m.weights({3, 1, 1, 5})}))),
           "Transpose MatMul Div Add Softmax MatMul"},
      });
}

Name dense(Model& m, Name x) { return m.op("MatMul", {x, m.weights({7, 7})}); }

Name dense_with(Model& m, Name x, const char* op, const Sizes& constant) {
  return m.op(op, {dense(m, x), m.weights(constant, 0.5F, 2)});
}

Name relu(Model& m, Name x) { return m.op("Relu", {x}); }

TEST(Passes, FuseEpilogues) {
  expect_steps(
      {7, 7},
      {
          {"a chain",
           GRAPH(relu(m, m.op("Add", {x, scale_and_shift(m, dense_with(m, x, "Sub", {7}), {7})}))),
           "FusedMatMul"},
          {"a divisor", GRAPH(dense_with(m, x, "Div", {1, 7})), "FusedMatMul"},
          {"after the activation", GRAPH(scale_and_shift(m, relu(m, dense(m, x)), {})),
           "FusedMatMul"},
          {"a constant residual", GRAPH(dense_with(m, x, "Add", {7, 7})), "FusedMatMul"},
          {"a factor for each row", GRAPH(dense_with(m, x, "Mul", {7, 1})), "FusedMatMul Mul"},
          {"a bias for each row", GRAPH(dense_with(m, x, "Add", {7, 1})), "FusedMatMul Add"},
          {"a bias that adds an axis", GRAPH(dense_with(m, x, "Add", {1, 1, 7})),
           "FusedMatMul Add"},
          {"subtracted from", GRAPH(m.op("Sub", {m.weights({7}), dense(m, x)})), "FusedMatMul"},
          {"divided into", GRAPH(m.op("Div", {m.scalar(0), dense(m, x)})), "FusedMatMul"},
          {"divided by zero", GRAPH(with(m, dense(m, x), "Div", 0)), "FusedMatMul"},
          {"an infinite factor", GRAPH(with(m, dense(m, x), "Mul", INFINITY)), "FusedMatMul"},
          {"scaled after a residual", GRAPH(with(m, m.op("Add", {dense(m, x), x}), "Mul", 2)),
           "FusedMatMul"},
          {"two residuals", GRAPH(m.op("Add", {m.op("Add", {dense(m, x), x}), x})),
           "FusedMatMul Add"},
          {"a residual after the activation", GRAPH(m.op("Add", {relu(m, dense(m, x)), x})),
           "FusedMatMul Add"},
          {"channels scaled after the activation",
           GRAPH(times(m, relu(m, dense(m, x)), m.weights({7}))), "FusedMatMul"},
          {"scaled after a shift",
           GRAPH(with(m, with(m, relu(m, dense(m, x)), "Add", 1), "Mul", 2)), "FusedMatMul"},
          {"two activations", GRAPH(m.op("Tanh", {relu(m, dense(m, x))})), "FusedMatMul"},
          {"the sum is an output", GRAPH(relu(m, m.output(dense(m, x)))), "FusedMatMul Relu"},
          {"a bound that is computed", GRAPH(m.op("Clip", {dense(m, x), m.input(Sizes{})})),
           "FusedMatMul Clip"},
      });
}

/// Each factor is in range and so is the result, but the factors' product or inverse is not.
TEST(Passes, KeepFactorsApartThatWouldOverflowOrVanishTogether) {
  const auto expect_at = [](float size, Name (*build)(Model&, Name)) {
    Model m;
    m.output(build(m, m.input(Array::random({7, 7}, 0, -size, size))));
    expect_like_reference(m);
  };
  expect_at(1e-30F, GRAPH(with(m, with(m, dense(m, x), "Mul", 1e25F), "Mul", 1e25F)));
  expect_at(1e30F, GRAPH(with(m, with(m, dense(m, x), "Mul", 1e-25F), "Mul", 1e-25F)));
  expect_at(1e30F, GRAPH(with(m, with(m, relu(m, dense(m, x)), "Mul", 1e-25F), "Mul", 1e-25F)));
  expect_at(1e-30F,
            GRAPH(times(m, with(m, x, "Mul", 1e25F), with(m, m.op("Sigmoid", {x}), "Mul", 1e25F))));
  expect_at(1e25F, [](Model& m, Name x) {
    const Name logits = m.op("MatMul", {with(m, x, "Mul", 1e-25F), with(m, x, "Mul", 1e-25F)});
    return m.op("MatMul", {m.op("Softmax", {logits}), x});
  });
}

Name conv(Model& m, Name x) {
  return m.op("Conv", {x, m.weights({5, 5, 3, 3}, -0.2F, 0.2F)}, {{"pads", {1, 1, 1, 1}}});
}

Name batch_norm(Model& m, Name x) {
  return m.op("BatchNormalization",
              {x, m.weights({5}), m.weights({5}), m.weights({5}), m.weights({5}, 0.5F, 2)});
}

Name spatial_mean(Model& m, Name x, const Sizes& axes, int keepdims) {
  return m.op("ReduceMean", {x, m.integers(axes)}, {{"keepdims", keepdims}});
}

TEST(Passes, KeepTheMeanOfAnEmptyImage) {
  for (const int keepdims : {0, 1}) {
    Model m;
    const Name image = m.op("Conv", {m.input({2, 5, 3, 3}), m.weights({5, 5, 1, 1})});
    const Name nothing = m.op("Mul", {m.op("GlobalMaxPool", {image}), m.input({1, 1, 3, 0})});
    m.output(spatial_mean(m, nothing, {2, 3}, keepdims));
    m.output(spatial_mean(m,
                          m.op("Conv", {m.input({2, 5, 3, 0}), m.weights({5, 5, 1, 1})},
                               {{"auto_pad", "SAME_UPPER"}}),
                          {2, 3}, keepdims));
    expect_like_reference(m);
  }
}

Name squeeze_and_excite(Model& m, Name x) {
  return times(m, x, m.op("Sigmoid", {conv(m, m.op("GlobalAveragePool", {x}))}));
}

Name concat(Model& m, Name a, Name b, int axis) { return m.op("Concat", {a, b}, {{"axis", axis}}); }

// Channels, rows and columns are equally many, so that a wrong axis cannot hide behind an error.
TEST(Passes, KeepChannelsLastBetweenConvolutions) {
  expect_steps(
      {2, 5, 5, 5},
      {
          {"a residual block",
           GRAPH(relu(m, m.op("Add", {x, batch_norm(m, conv(m, relu(m, conv(m, x))))}))),
           "Transpose FusedConv FusedConv Transpose"},
          {"pooling", GRAPH(conv(m, m.op("MaxPool", {conv(m, x)}, {{"kernel_shape", {2, 2}}}))),
           "Transpose FusedConv ChannelsLastPool FusedConv Transpose"},
          {"squeeze and excite", GRAPH(squeeze_and_excite(m, conv(m, x))),
           "Transpose FusedConv ChannelsLastPool FusedConv Mul Transpose"},
          {"a factor for each column", GRAPH(conv(m, times(m, conv(m, x), m.weights({5})))),
           "Transpose FusedConv Mul FusedConv Transpose"},
          {"a slope for each channel",
           GRAPH(conv(m, m.op("PRelu", {conv(m, x), m.weights({5, 1, 1})}))),
           "Transpose FusedConv FusedConv Transpose"},
          {"a term that adds an axis", GRAPH(m.op("Add", {conv(m, x), m.weights({2, 1, 5, 1, 1})})),
           "Transpose FusedConv Transpose Add"},
          {"joined by channel", GRAPH(concat(m, conv(m, x), m.weights({2, 3, 5, 5}), 1)),
           "Transpose FusedConv Transpose Concat"},
          {"joined by column", GRAPH(concat(m, m.weights({2, 5, 5, 3}), conv(m, x), -1)),
           "Transpose FusedConv Transpose Concat"},
          {"joined between two", GRAPH(conv(m, concat(m, m.weights({2, 5, 5, 3}), conv(m, x), -1))),
           "Transpose FusedConv Concat FusedConv Transpose"},
          {"padded",
           GRAPH(conv(m, m.op("Pad", {conv(m, x), m.integers({0, 0, 1, 2, 0, 0, 3, 0})},
                              {{"mode", "reflect"}}))),
           "Transpose FusedConv Pad FusedConv Transpose"},
          {"resized",
           GRAPH(conv(m, m.op("Resize", {conv(m, x), "", "", m.integers({2, 5, 7, 11})},
                              {{"mode", "linear"}}))),
           "Transpose FusedConv Resize FusedConv Transpose"},
          {"a softmax of rows", GRAPH(conv(m, m.op("Softmax", {conv(m, x)}, {{"axis", 2}}))),
           "Transpose FusedConv Softmax FusedConv Transpose"},
          {"normalized by instance",
           GRAPH(conv(m,
                      m.op("InstanceNormalization", {conv(m, x), m.weights({5}), m.weights({5})}))),
           "Transpose FusedConv ChannelStatistics Map FusedConv Transpose"},
          {"normalized over its pixels",
           GRAPH(conv(m, m.op("LayerNormalization", {conv(m, x), m.weights({5, 5}), m.weights({5})},
                              {{"axis", 2}}))),
           "Transpose FusedConv ChannelStatistics Map FusedConv Transpose"},
          {"the mean of an image", GRAPH(spatial_mean(m, conv(m, x), {-1, 2}, 1)),
           "Transpose FusedConv ChannelsLastPool Transpose"},
          {"another mean", GRAPH(spatial_mean(m, conv(m, x), {1, 2}, 1)),
           "Transpose FusedConv Transpose ReduceMean"},
          {"an inner output", GRAPH(conv(m, m.output(conv(m, x)))),
           "Transpose FusedConv Transpose FusedConv Transpose"},
          {"computed weights", GRAPH(m.op("Conv", {x, m.input({5, 5, 3, 3})})),
           "Transpose ComputedConv Transpose"},
      });
}

TEST(Passes, AgreeWithTheReferenceWhereOnlyARunKnowsTheSizes) {
  const struct {
    const char* name;
    Sizes input;
    Name (*build)(Model&, Name x);
  } kCases[] = {
      {"the shape of an image", {2, 5, 3, 4}, GRAPH(m.op("Shape", {conv(m, x)}))},
      {"part of that shape", {2, 5, 3, 4}, GRAPH(m.op("Shape", {conv(m, x)}, {{"start", 1}}))},
      {"a flat mean", {2, 5, 3, 4}, GRAPH(spatial_mean(m, conv(m, x), {2, 3}, 0))},
      {"a bias for each row of Gemm",
       {3, 7},
       GRAPH(m.op("Gemm", {x, m.weights({7, 5}), m.weights({3, 5})}))},
      {"the indices of pooling",
       {2, 5, 3, 4},
       GRAPH(m.op("MaxPool", {conv(m, x)}, {{"kernel_shape", {2, 2}}}, 2)[1])},
      {"batch normalization", {2, 5, 3}, GRAPH(batch_norm(m, x))},
      {"layer normalization of one column",
       {3, 1},
       GRAPH(scale_and_shift(m, standardize(m, x), {7}))},
      {"layer normalization of no columns", {3, 0}, GRAPH(standardize(m, x))},
  };
  for (const auto& [name, input, build] : kCases) {
    SCOPED_TRACE(name);
    Model m;
    m.output(build(m, m.input(input, Declared::rank)));
    EXPECT_NO_THROW(expect_like_reference(m));
  }
}

TEST(Passes, TakeHalfPrecisionProductsToTheKernels) {
  Model m;
  const auto half = [&](Name x) { return m.op("Cast", {x}, {{"to", 10}}); };
  const Name x = half(m.input(Array::floats({1, 3}, {2048, 1, 1})));
  const Name y = m.op("MatMul", {x, half(m.constant(Array::floats({3, 1}, {1, 1, 1})))});
  m.output(m.op("Cast", {y}, {{"to", 1}}));
  EXPECT_EQ(steps_of(m), "Cast Cast FusedMatMul");
  // Summed in float16, each 1 would be lost.
  expect_everywhere(m, {Array::floats({1, 1}, {2050})});
}

TEST(Passes, DoNotHideAWrongShape) {
  const struct {
    const char* name;
    Name (*build)(Model&, Name x);
  } kCases[] = {
      {"Gemm's bias is larger than the product",
       GRAPH(m.op("Gemm", {x, m.weights({7, 5}), m.weights({3, 5})}))},
      {"a residual does not broadcast",
       GRAPH(m.op("Add", {dense(m, x), m.input({1, 5}, Declared::rank)}))},
      {"the depth differs", GRAPH(m.op("MatMul", {x, m.weights({6, 5})}))},
  };
  for (const auto& [name, build] : kCases) {
    Model m;
    m.output(build(m, m.input({1, 7}, Declared::rank)));
    for (const char* backend : {"reference", "cpu"}) {
      EXPECT_THROW(run(m, {.backend = backend}), Error) << name << ", on " << backend;
    }
  }
}

}  // namespace
}  // namespace twinfer::test
