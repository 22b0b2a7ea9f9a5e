#include <gtest/gtest.h>

#include <cmath>
#include <cstdio>

#include "tests/engine/support/oracle.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

using ::testing::PrintToString;

struct Conv {
  Sizes input;
  Sizes weights;
  Sizes pads;
  Sizes strides;
  Sizes dilations;
  const char* auto_pad = nullptr;

  Name add_to(Model& m, Name x, Name bias) const {
    Attributes attributes{{"group", input[1] / weights[1]}};
    if (!pads.empty()) attributes.emplace_back("pads", pads);
    if (!strides.empty()) attributes.emplace_back("strides", strides);
    if (!dilations.empty()) attributes.emplace_back("dilations", dilations);
    if (auto_pad) attributes.emplace_back("auto_pad", auto_pad);
    return m.op("Conv", {x, m.weights(weights), bias}, attributes);
  }
};

/// Two convolutions, of which one is the other's residual. Each kernel thus runs with and without a
/// bias and a residual, with a clamp in its registers and with an activation as a second pass.
void expect_conv(const Conv& conv, Declared declared = Declared::sizes) {
  SCOPED_TRACE(PrintToString(conv.input) + PrintToString(conv.weights) + PrintToString(conv.pads) +
               PrintToString(conv.strides) + PrintToString(conv.dilations));
  Model m;
  const Name x = m.input(conv.input, declared);
  const Name first = m.op("LeakyRelu", {conv.add_to(m, x, {})}, {{"alpha", 0.5F}});
  const Name second = conv.add_to(m, x, m.weights({conv.weights[0]}));
  m.output(m.op("Clip", {m.op("Add", {second, first}), m.scalar(-2), m.scalar(100)}));
  expect_like_reference(m);
}

void expect_convs(std::initializer_list<Conv> convs) {
  for (const Conv& conv : convs) expect_conv(conv);
}

TEST(Conv, Pointwise) {
  expect_convs({
      {{1, 16, 5, 3}, {17, 16, 1, 1}},
      {{2, 3, 9, 17}, {65, 3, 1, 1}},
      {{1, 515, 2, 3}, {9, 515, 1, 1}},
      {{1, 17, 7, 6}, {5, 17, 1, 1}, {}, {2, 3}},
      {{1, 17, 3, 2}, {5, 17, 1, 1}, {1, 2, 0, 1}},
      {{0, 17, 3, 2}, {5, 17, 1, 1}},
  });
}

/// Gives the outputs of its first two layers too if it `shows_all`, which keeps the three apart.
Model separable_block(const Conv& depthwise, bool expands, bool projects, bool shows_all) {
  Model m;
  const int64_t wide = depthwise.input[1];
  Sizes narrow = depthwise.input;
  narrow[1] = 5;
  const auto pointwise = [&](Name x, int64_t from, int64_t to) {
    return m.op("Conv", {x, m.weights({to, from, 1, 1}), m.weights({to})});
  };
  const Name x = m.input(expands ? narrow : depthwise.input, Declared::rank);
  const Name expanded = expands ? m.op("HardSwish", {pointwise(x, 5, wide)}) : x;
  const Name filtered = m.op("Relu", {depthwise.add_to(m, expanded, m.weights({wide}))});
  m.output(projects ? m.op("Tanh", {pointwise(filtered, wide, 7)}) : filtered);
  if (shows_all && expands) m.output(expanded);
  if (shows_all && projects) m.output(filtered);
  return m;
}

TEST(Conv, SeparableBandsGiveTheBitsOfTheLayersApart) {
  const std::initializer_list<Conv> convs{
      {{1, 260, 25, 99}, {260, 1, 3, 3}, {1, 1, 1, 1}},
      {{2, 67, 51, 190}, {67, 1, 5, 3}, {3, 1, 0, 1}, {2, 2}},
      {{1, 130, 41, 97}, {130, 1, 2, 2}, {5, 0, 6, 1}, {1, 1}, {3, 2}},
      {{1, 130, 61, 97}, {130, 1, 1, 3}, {}, {3, 1}},
      {{2, 19, 5, 4}, {19, 1, 3, 3}, {1, 1, 1, 1}},
      {{1, 19, 1, 4}, {19, 1, 1, 3}, {2, 1, 2, 1}},
  };
  int form = 0;
  for (const Conv& conv : convs) {
    SCOPED_TRACE(PrintToString(conv.input));
    const bool expands = ++form != 3;
    const bool projects = form != 4;
    const Model joined = separable_block(conv, expands, projects, false);
    const Model apart = separable_block(conv, expands, projects, true);
    const std::string steps = steps_of(joined);
    EXPECT_TRUE(steps.ends_with("SeparableConv Transpose")) << steps;
    EXPECT_EQ(steps_of(apart).find("Separable"), std::string::npos);
    const Array expected = run(apart)[0];
    for (const int threads : {1, 2}) EXPECT_EQ(run(joined, {.threads = threads})[0], expected);
  }
}

TEST(Conv, SeparableTakesAResidual) {
  const auto block = [](bool shows_all) {
    Model m;
    const Name x = m.input({2, 4, 64, 50});
    const Name wide = m.op("Conv", {x, m.weights({48, 4, 1, 1})});
    const Name filtered =
        m.op("Conv", {wide, m.weights({48, 1, 3, 3})}, {{"group", 48}, {"pads", {1, 1, 1, 1}}});
    m.output(m.op("Add", {m.op("Conv", {filtered, m.weights({4, 48, 1, 1})}), x}));
    if (shows_all) m.output(filtered);
    return m;
  };
  EXPECT_EQ(steps_of(block(false)), "Transpose SeparableConv Transpose");
  EXPECT_EQ(run(block(false), {.threads = 1})[0], run(block(true))[0]);
}

TEST(Conv, PaddedStridedAndDilated) {
  expect_convs({
      {{2, 17, 7, 6}, {9, 17, 3, 3}, {1, 1, 1, 1}},
      {{1, 16, 8, 9}, {19, 16, 2, 3}, {0, 2, 1, 0}, {2, 1}},
      {{1, 19, 9, 11}, {5, 19, 3, 2}, {3, 0, 1, 4}, {1, 3}, {2, 3}},
      {{1, 17, 1, 1}, {7, 17, 5, 5}, {2, 2, 2, 2}},
      {{1, 17, 2, 2}, {7, 17, 2, 2}, {4, 3, 3, 4}},
      {{1, 17, 0, 2}, {7, 17, 2, 2}, {1, 0, 2, 0}},
      {{1, 17, 8, 7}, {5, 17, 4, 2}, {}, {3, 2}, {}, "SAME_UPPER"},
      {{1, 17, 8, 7}, {5, 17, 4, 2}, {}, {3, 2}, {}, "SAME_LOWER"},
      {{1, 17, 8, 7}, {5, 17, 4, 2}, {}, {3, 2}, {}, "VALID"},
      {{2, 16, 19, 17}, {21, 16, 2, 3}, {1, 1, 0, 1}},  // Several blocks of rows, and threads.
  });
}

TEST(Conv, DepthBlocksThatSplitTheTapsOrTheChannels) {
  expect_convs({
      {{1, 57, 4, 3}, {5, 57, 3, 3}, {1, 1, 1, 1}},
      {{1, 257, 3, 3}, {5, 257, 2, 2}, {1, 0, 0, 1}},
      {{1, 515, 2, 3}, {17, 515, 1, 3}, {0, 1, 0, 1}},
      {{1, 15, 3, 39}, {5, 15, 2, 37}, {1, 1, 0, 1}},
  });
}

TEST(Conv, FirstLayer) {
  expect_convs({
      {{2, 3, 13, 11}, {17, 3, 7, 7}, {3, 3, 3, 3}, {2, 2}},
      {{1, 1, 9, 8}, {5, 1, 3, 3}},
      {{1, 3, 9, 8}, {5, 3, 4, 4}, {}, {4, 4}},
      {{2, 15, 5, 6}, {9, 15, 3, 2}, {0, 3, 2, 0}, {1, 2}, {2, 1}},
      {{1, 3, 7, 9}, {5, 3, 3, 3}, {1, 1, 1, 1}, {}, {1, 2}},
      {{1, 3, 2, 0}, {5, 3, 2, 2}, {0, 1, 0, 2}},
      {{1, 3, 8, 7}, {5, 3, 3, 4}, {}, {2, 2}, {}, "SAME_LOWER"},
      {{1, 3, 8, 9}, {5, 3, 1, 2}, {}, {3, 5}, {}, "SAME_UPPER"},
      {{0, 3, 5, 5}, {5, 3, 3, 3}, {1, 1, 1, 1}},
  });
}

TEST(Conv, Grouped) {
  expect_convs({
      {{2, 6, 5, 4}, {9, 2, 3, 3}, {1, 1, 1, 1}},
      {{1, 34, 5, 4}, {32, 17, 3, 2}, {0, 1, 2, 0}, {2, 1}},
      {{1, 8, 3, 4}, {34, 4, 1, 1}},
      {{1, 5, 6, 7}, {15, 1, 3, 3}, {2, 2, 2, 2}, {}, {2, 2}},
      {{1, 12, 4, 4}, {4, 3, 2, 2}},
  });
}

TEST(Conv, OneAndThreeDimensions) {
  expect_convs({
      {{2, 17, 19}, {9, 17, 3}, {1, 1}},
      {{2, 1, 301}, {5, 1, 16}, {3, 7}, {2}},
      {{1, 18, 23}, {6, 6, 3}, {4, 0}, {2}, {3}},
      {{2, 19, 21}, {19, 1, 5}, {4, 0}},
      {{1, 19, 21}, {19, 1, 4}, {}, {2}, {}, "SAME_UPPER"},
      {{1, 3, 4, 5, 3}, {5, 3, 2, 3, 2}, {1, 0, 1, 0, 1, 1}},
  });
}

TEST(Conv, DepthwiseSlidingWindows) {
  for (const int64_t kernel : {3, 5}) {
    for (const int64_t stride : {1, 2}) {
      for (const int64_t channels : {3, 4, 9, 16, 19}) {
        // The kernels take 4, 7 or 8 pixels at a time, and have another path at the edges.
        for (const int64_t width : {int64_t{2}, 7 * stride, 8 * stride, 18 * stride + 1}) {
          expect_conv({{1, channels, 3, width},
                       {channels, 1, kernel, kernel},
                       {kernel / 2, kernel / 2, kernel / 2, kernel / 2},
                       {stride, stride}});
        }
      }
    }
  }
}

TEST(Conv, DepthwiseOfAnyWindow) {
  expect_convs({
      {{2, 17, 7, 10}, {17, 1, 3, 3}},
      {{1, 5, 3, 15}, {5, 1, 3, 3}, {1, 2, 1, 0}},
      {{1, 5, 3, 15}, {5, 1, 3, 3}, {1, 0, 1, 2}},
      {{1, 17, 3, 9}, {17, 1, 2, 3}, {4, 10, 3, 11}},
      {{1, 33, 9, 8}, {33, 1, 7, 7}, {3, 3, 3, 3}},
      {{1, 17, 9, 11}, {17, 1, 3, 3}, {3, 0, 1, 2}, {2, 1}, {3, 1}},
      {{1, 17, 9, 11}, {17, 1, 3, 5}, {0, 4, 1, 2}, {1, 3}, {1, 2}},
      {{1, 1, 5, 6}, {1, 1, 2, 4}, {1, 0, 0, 2}},
      {{1, 17, 4, 4}, {17, 1, 1, 1}},
      {{1, 17, 0, 4}, {17, 1, 2, 3}, {1, 1, 1, 1}},
      {{0, 17, 4, 4}, {17, 1, 3, 3}},
      {{2, 35, 19, 18}, {35, 1, 3, 3}, {1, 1, 1, 1}},  // Enough for threads.
  });
}

TEST(Conv, DepthwiseWithLargeOrDilatedKernelsAndInVolumes) {
  expect_convs({
      {{1, 19, 4, 37}, {19, 1, 7, 7}, {3, 3, 3, 3}},
      {{1, 19, 4, 37}, {19, 1, 7, 7}, {3, 3, 3, 3}, {2, 2}},
      {{1, 19, 5, 41}, {19, 1, 5, 5}, {4, 4, 4, 4}, {}, {2, 2}},
      {{1, 9, 70}, {9, 1, 31}, {15, 15}},
      {{2, 11, 4, 3, 19}, {11, 1, 3, 2, 3}, {1, 0, 1, 2, 1, 1}, {2, 1, 1}},
  });
}

TEST(Conv, WinogradAlongRows) {
  for (const int64_t taps : {2, 3, 4, 5, 7, 9, 11, 16}) {
    expect_conv({{2, 33, 131}, {35, 33, taps}, {taps / 2, 1}});
    expect_conv({{1, 48, 150}, {40, 48, taps}, {0, taps}, {2}});
    expect_conv({{1, 32, 190}, {33, 32, taps}, {taps, 3}, {}, {3}});
  }
  expect_convs({
      {{1, 3, 21, 70}, {64, 3, 7, 7}, {3, 3, 3, 3}, {2, 2}},
      {{1, 32, 9, 17}, {33, 32, 5, 5}, {2, 1, 2, 3}},
      {{1, 40, 11, 24}, {32, 40, 3, 3}, {2, 2, 2, 2}, {}, {2, 2}},
      {{1, 32, 3, 9, 12}, {32, 32, 2, 1, 5}, {1, 0, 2, 0, 0, 2}},
  });
}

TEST(Conv, WinogradWithTheLargestTilesAndInVolumes) {
  expect_convs({
      {{1, 17, 41, 44}, {19, 17, 3, 3}, {1, 1, 1, 1}},
      {{2, 16, 3, 7, 6}, {17, 16, 3, 3, 3}, {1, 1, 1, 1, 1, 1}},
      {{1, 16, 5, 7, 6}, {16, 16, 2, 3, 3}, {0, 1, 1, 1, 1, 1}, {2, 1, 1}},
  });
}

TEST(Conv, WinogradKeepsAnOutlierToItsOwnOutputs) {
  const std::initializer_list<Conv> convs{{{1, 16, 42, 42}, {16, 16, 3, 3}},
                                          {{1, 16, 3, 9, 9}, {16, 16, 3, 3, 3}},
                                          {{1, 32, 140}, {32, 32, 7}, {}, {}, {2}},
                                          {{1, 48, 150}, {48, 48, 10}, {}, {2}}};
  for (const Conv& conv : convs) {
    for (const double outlier : {double{NAN}, double{kInfinity}}) {
      SCOPED_TRACE(PrintToString(conv.weights));
      std::vector<double> pixels = Array::random(conv.input, 1).numbers();
      pixels[pixels.size() / 2 + 47] = outlier;
      Model m;
      m.output(conv.add_to(m, m.input(Array::of(ElementType::float32, conv.input, pixels)), {}));
      expect_like_reference(m);
    }
  }
}

TEST(Conv, TakesWeightsAndBiasesThatARunComputes) {
  Model m;
  const Name x = m.input({2, 6, 5, 7});
  const Attribute pads{"pads", {1, 0, 1, 2}};
  m.output(m.op("Conv", {x, m.input({17, 6, 3, 3}), m.input({17})}, {pads}));
  m.output(m.op("Conv", {x, m.weights({17, 6, 3, 3}), m.input({17})}, {pads}));
  m.output(m.op("Conv", {x, m.input({6, 1, 3, 2}), m.weights({6})}, {{"group", 6}}));
  m.output(m.op("Conv", {x, m.input({12, 1, 3, 2})}, {{"group", 6}}));
  m.output(m.op("ConvTranspose", {x, m.input({6, 5, 3, 3})}, {{"group", 2}, {"strides", {2, 2}}}));
  m.output(m.op("ConvTranspose", {x, m.input({6, 5, 2, 2}), m.input({5})}, {{"strides", {2, 2}}}));
  expect_like_reference(m);
  for (const NodeAssignment& node : load(m).assignments())
    EXPECT_FALSE(node.op.starts_with("Conv")) << node.op;
}

// Each is also run with sizes that only a run knows: a small image of known size is done directly.
TEST(Conv, WinogradWithLargeTiles) {
  const std::initializer_list<Conv> convs{
      {{1, 32, 4, 4}, {32, 32, 3, 3}, {1, 1, 1, 1}},
      {{1, 33, 1, 1}, {35, 33, 3, 3}, {1, 1, 1, 1}},
      {{2, 16, 7, 5}, {65, 16, 3, 3}},
      {{1, 63, 5, 6}, {17, 63, 3, 3}, {0, 2, 3, 1}},
      {{1, 32, 2, 1}, {32, 32, 3, 3}, {6, 0, 0, 7}},
      {{1, 32, 0, 3}, {32, 32, 3, 3}, {2, 0, 2, 0}},
      {{1, 32, 6, 3}, {33, 32, 3, 3}, {}, {}, {}, "SAME_UPPER"},
      {{1, 515, 2, 3}, {16, 515, 3, 3}, {1, 1, 1, 1}},
      {{0, 32, 4, 4}, {32, 32, 3, 3}},
  };
  for (const Conv& conv : convs) {
    for (const Declared declared : {Declared::sizes, Declared::rank}) expect_conv(conv, declared);
  }
}

TEST(Conv, WinogradOverSeveralBlocksOfTiles) {
  // Each image is one tile. Two threads take a block each, and three share every block.
  expect_conv({{101, 33, 3, 4}, {32, 33, 3, 3}}, Declared::rank);
}

TEST(Conv, SizesThatOnlyARunKnows) {
  for (const Declared declared : {Declared::rank, Declared::nothing}) {
    expect_conv({{2, 3, 8, 7}, {5, 3, 3, 3}, {}, {2, 2}, {}, "SAME_UPPER"}, declared);
    expect_conv({{2, 17, 5, 9}, {17, 1, 3, 3}, {1, 1, 1, 1}}, declared);
    expect_conv({{1, 32, 5, 3}, {32, 32, 3, 3}, {1, 1, 1, 1}}, declared);
    expect_conv({{0, 17, 5, 9}, {3, 17, 3, 3}}, declared);
  }
}

TEST(Conv, ResidualsThatBroadcastAtRunTime) {
  for (const Sizes& residual : {Sizes{1, 5, 3, 1}, {1, 1, 1, 1}, {3, 5, 3, 4}, {2, 1, 1, 4}}) {
    SCOPED_TRACE(PrintToString(residual));
    Model m;
    const Name y = m.op("Conv", {m.input({1, 3, 5, 6}, Declared::rank), m.weights({5, 3, 3, 3})});
    m.output(m.op("Relu", {m.op("Add", {y, m.input(residual, Declared::rank)})}));
    expect_like_reference(m);
    EXPECT_TRUE(steps_of(m).ends_with("Transpose FusedConv Transpose")) << steps_of(m);
  }
}

TEST(Conv, TiedWeightsServeSeveralAlgorithms) {
  Model m;
  const Name weights = m.weights({32, 32, 3, 3});
  const Name x = m.input({1, 32, 5, 4});
  m.output(m.op("Conv", {x, weights}));
  m.output(m.op("Conv", {x, weights}, {{"strides", {2, 1}}}));
  m.output(m.op("Conv", {m.input({1, 64, 3, 4}), weights}, {{"group", 2}}));
  m.output(m.op("Mul", {m.op("Conv", {x, weights}), m.weights({32, 1, 1})}));
  expect_like_reference(m);
}

// docs/numerics.md gives these bounds.
TEST(Conv, WinogradErrorAtItsDeepest) {
  const struct {
    const char* tile;
    Conv conv;
    double bound;
  } kCases[] = {
      {"6x6", {{1, 512, 42, 42}, {16, 512, 3, 3}}, 2e-5},
      {"4x4", {{1, 512, 10, 10}, {32, 512, 3, 3}}, 6e-6},
      {"rows", {{1, 512, 80}, {32, 512, 11}}, 6e-6},
      {"2x2", {{1, 513, 6, 7}, {513, 513, 3, 3}, {1, 0, 1, 1}}, 2e-6},
  };
  for (const auto& [tile, conv, bound] : kCases) {
    Model m;
    m.output(conv.add_to(m, m.input(conv.input), m.weights({conv.weights[0]})));
    std::printf("Winograd %s: %.2g of the largest output\n", tile, expect_like_reference(m, bound));
  }
}

TEST(ConvTranspose, OddSizesAndWindows) {
  const struct {
    Sizes input;
    Sizes weights;
    int groups;
    Attributes attributes;
  } kCases[] = {
      {{2, 17, 3, 5}, {17, 9, 2, 2}, 1, {{"strides", {2, 2}}}},
      {{1, 3, 4, 5}, {3, 17, 3, 4}, 1, {{"strides", {2, 3}}, {"pads", {1, 0, 2, 3}}}},
      {{1, 5, 3, 2}, {5, 3, 1, 2}, 1, {{"strides", {3, 4}}, {"output_padding", {2, 1}}}},
      {{1, 6, 4, 3}, {6, 5, 3, 2}, 3, {{"dilations", {2, 3}}, {"strides", {2, 1}}}},
      {{1, 19, 3, 4}, {19, 1, 4, 4}, 19, {{"strides", {2, 2}}, {"auto_pad", "SAME_UPPER"}}},
      {{2, 515, 7}, {515, 3, 5}, 1, {{"strides", Sizes{3}}, {"pads", {2, 1}}}},
      {{0, 3, 2, 2}, {3, 5, 2, 2}, 1, {}},
      {{2, 19, 13, 17}, {19, 1, 3, 2}, 1, {{"strides", {3, 2}}}},
      {{2, 5, 150}, {5, 70, 4}, 1, {{"strides", Sizes{4}}, {"auto_pad", "SAME_UPPER"}}},
      {{1, 33, 15, 13}, {33, 19, 3, 3}, 1, {{"strides", {2, 2}}}},  // Enough for threads.
  };
  for (auto [input, weights, groups, attributes] : kCases) {
    SCOPED_TRACE(PrintToString(input) + PrintToString(weights));
    attributes.emplace_back("group", groups);
    Model m;
    const Name x = m.input(input);
    const Name bias = m.weights({weights[1] * groups});
    const Name first =
        m.op("Tanh", {m.op("ConvTranspose", {x, m.weights(weights, -0.1F, 0.1F)}, attributes)});
    const Name second = m.op("ConvTranspose", {x, m.weights(weights), bias}, attributes);
    m.output(m.op("Relu", {m.op("Add", {second, first})}));
    expect_like_reference(m);
  }
}

TEST(Pool, Windows) {
  const struct {
    Sizes input;
    Sizes kernel;
    Attribute first;
    Attribute second;
  } kCases[] = {
      {{2, 19, 9, 8}, {3, 3}, {"pads", {1, 1, 1, 1}}, {"strides", {2, 2}}},
      {{1, 3, 8, 7}, {3, 2}, {"ceil_mode", 1}, {"strides", {2, 3}}},
      {{1, 65, 5, 6}, {2, 4}, {"pads", {1, 0, 0, 3}}, {"dilations", {2, 1}}},
      {{1, 83, 7, 6}, {4, 3}, {"auto_pad", "SAME_LOWER"}, {"strides", {2, 1}}},
      {{1, 16, 1, 1}, {3, 3}, {"pads", {1, 1, 1, 1}}, {"ceil_mode", 1}},
      {{2, 5, 17}, {4}, {"pads", {2, 1}}, {"strides", {3}}},
      {{1, 3, 3, 4, 5}, {2, 2, 2}, {"ceil_mode", 1}, {"strides", {2, 2, 2}}},
      {{0, 5, 4, 4}, {2, 2}, {"ceil_mode", 0}, {"strides", {2, 2}}},
      {{2, 35, 25, 23}, {2, 2}, {"ceil_mode", 1}, {"strides", {2, 2}}},  // Enough for threads.
  };
  for (const auto& [input, kernel, first, second] : kCases) {
    SCOPED_TRACE(PrintToString(input));
    Model m;
    const Name x = m.input(input);
    const Attribute shape{"kernel_shape", kernel};
    m.output(m.op("MaxPool", {x}, {shape, first, second}));
    m.output(m.op("AveragePool", {x}, {shape, first, second}));
    m.output(m.op("AveragePool", {x}, {shape, first, second, {"count_include_pad", 1}}));
    expect_like_reference(m);
  }
}

TEST(Pool, WholeImages) {
  for (const Sizes& shape : {Sizes{2, 3, 1, 1},
                             {1, 17, 7, 5},
                             {2, 81, 3, 4},
                             {3, 19, 11},
                             {0, 5, 2, 2},
                             {2, 0, 2, 2},
                             {3, 7, 45, 43}}) {
    SCOPED_TRACE(PrintToString(shape));
    Model m;
    const Name x = m.input(Array::random(shape, 0, -1, 2));
    m.output(m.op("GlobalAveragePool", {x}));
    m.output(m.op("GlobalMaxPool", {x}));
    expect_like_reference(m);
  }
}

}  // namespace
}  // namespace twinfer::test
