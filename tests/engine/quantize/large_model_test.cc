// What Quantizer holds while it works on a model that is large beside its activations.
#include "tests/engine/quantize/quantizing.h"

namespace twinfer::test {
namespace {

TEST(LargeModel, IsNotHeldTwice) {
  constexpr int64_t kWidth = 2048;
  constexpr size_t kLayers = 10;
  constexpr size_t kWeightBytes = kLayers * kWidth * kWidth * sizeof(float);
  Model model;
  Name x = model.input({1, kWidth});
  for (size_t i = 0; i < kLayers; ++i)
    x = model.op("MatMul", {x, model.weights({kWidth, kWidth}, -0.04F, 0.04F)});
  model.output(x);

  const size_t before = shared_runtime().allocated_bytes();
  const Quantizer quantizer = calibrated(model, 1);
  const size_t held = shared_runtime().allocated_bytes() - before;
  EXPECT_GT(held, kWeightBytes);
  EXPECT_LT(held, kWeightBytes * 3 / 2);
}

}  // namespace
}  // namespace twinfer::test
