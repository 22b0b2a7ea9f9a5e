// The edges of the indexing and mathematical operators: empty tensors, scalars and bad operands.
// Their ordinary values are checked in tests/cases.
#include <gtest/gtest.h>

#include <cmath>

#include "tests/engine/support/oracle.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

Array any(const Sizes& shape) { return Array::random(shape, 1); }

Array longs(const Sizes& shape, const std::vector<double>& numbers) {
  return Array::of(ElementType::int64, shape, numbers);
}

Array bools(const Sizes& shape, const std::vector<double>& numbers) {
  return Array::of(ElementType::boolean, shape, numbers);
}

Model one_node(const char* op, const std::vector<Array>& inputs, const Attributes& attributes,
               Declared declared, int opset = 27) {
  Model model(opset);
  std::vector<Name> x;
  x.reserve(inputs.size());
  for (const Array& input : inputs) x.push_back(model.input(input, declared));
  model.output(x.size() == 1   ? model.op(op, {x[0]}, attributes)
               : x.size() == 2 ? model.op(op, {x[0], x[1]}, attributes)
                               : model.op(op, {x[0], x[1], x[2]}, attributes));
  return model;
}

// What the file declares decides whether a rule meets a shape at load or while planning.
constexpr std::array kDeclarations{Declared::sizes, Declared::rank, Declared::nothing};

void gives(const char* op, const std::vector<Array>& inputs, const Attributes& attributes,
           const Array& expected) {
  SCOPED_TRACE(op);
  for (const Declared declared : kDeclarations) {
    expect_everywhere(one_node(op, inputs, attributes, declared), {expected});
  }
}

void refuses(const char* op, const std::vector<Array>& inputs, const Attributes& attributes,
             const char* cause) {
  for (const Declared declared : kDeclarations) {
    const std::string error = error_of([&] { run(one_node(op, inputs, attributes, declared)); });
    EXPECT_PRED_FORMAT2(testing::IsSubstring, op, error);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, error);
  }
}

TEST(Indexing, TakesEmptyTensorsAndScalars) {
  const Array pair = Array::floats({2}, {4, 5});
  gives("GatherElements", {pair, longs({0}, {})}, {}, any({0}));
  gives("GatherND", {any({2, 3}), longs({0, 1}, {})}, {}, any({0, 3}));
  gives("GatherND", {pair, longs({1}, {-1})}, {}, Array::floats({}, {5}));
  gives("ScatterElements", {pair, longs({0}, {}), any({0})}, {}, pair);
  gives("ScatterND", {pair, longs({0, 1}, {}), any({0})}, {}, pair);
  gives("ScatterND", {any({2}), longs({1, 0}, {}), Array::floats({1, 2}, {4, 5})}, {}, pair);
  gives("TensorScatter", {any({1, 2, 1}), any({1, 0, 1})}, {}, any({1, 2, 1}));
  gives("NonZero", {any({2, 0})}, {}, longs({2, 0}, {}));
  gives("NonZero", {Array::floats({}, {3})}, {}, longs({0, 1}, {}));
  gives("NonZero", {Array::floats({3}, {-0.0F, NAN, 1e-45F})}, {}, longs({1, 2}, {1, 2}));
  gives("Compress", {any({0, 3}), bools({2}, {1, 1})}, {{"axis", 1}}, any({0, 2}));
  gives("Unique", {any({0})}, {}, any({0}));
  gives("Unique", {any({3, 0})}, {{"axis", 0}}, any({1, 0}));
  gives("Unique", {Array::floats({4}, {NAN, 0, -NAN, -0.0F})}, {}, Array::floats({2}, {0, NAN}));
  gives("OneHot", {longs({}, {1}), longs({}, {3}), pair}, {}, Array::floats({3}, {4, 5, 4}));
  gives("OneHot", {Array::floats({2}, {NAN, 1e30F}), longs({}, {1}), pair}, {},
        Array::floats({2, 1}, {4, 4}));
  gives("CenterCropPad", {any({0}), longs({1}, {2})}, {}, Array::floats({2}, {0, 0}));
}

TEST(Indexing, TakesAnyDiagonal) {
  const Array zeros = Array::floats({2, 2}, {0, 0, 0, 0});
  gives("Trilu", {any({2, 2}), Array::integers({INT64_MAX})}, {}, zeros);
  gives("Trilu", {any({2, 2}), Array::integers({INT64_MAX})}, {{"upper", 0}}, any({2, 2}));
  gives("EyeLike", {any({2, 2})}, {{"k", INT64_MIN}}, zeros);
}

TEST(Indexing, OneHotCountsFromTheEndOnlySinceOpset11) {
  const std::vector inputs{longs({}, {-1}), longs({}, {2}), Array::floats({2}, {0, 1})};
  EXPECT_EQ(run(one_node("OneHot", inputs, {}, Declared::sizes, 9))[0], Array::floats({2}, {0, 0}));
  EXPECT_EQ(run(one_node("OneHot", inputs, {}, Declared::sizes, 11))[0],
            Array::floats({2}, {0, 1}));
}

TEST(Indexing, NamesABadIndex) {
  const Array x = any({2, 3});
  refuses("GatherElements", {x, longs({1, 1}, {2})}, {}, "index 2 is out of range");
  refuses("GatherElements", {any({0}), longs({1}, {0})}, {}, "index 0 is out of range");
  refuses("GatherND", {x, longs({2}, {0, -4})}, {}, "index -4 is out of range");
  refuses("ScatterElements", {x, longs({1, 1}, {0x1p32}), any({1, 1})}, {}, "index 4294967296");
  refuses("ScatterND", {x, longs({1}, {2}), any({3})}, {}, "index 2 is out of range");
  refuses("TensorScatter", {any({1, 3, 1}), any({1, 2, 1}), longs({1}, {2})}, {}, "at index 2");
  refuses("TensorScatter", {any({1, 3, 1}), any({1, 2, 1}), longs({1}, {-1})}, {}, "at index -1");
  refuses("ReverseSequence", {x, longs({3}, {1, 3, 1})}, {}, "sequence length 3");
  refuses("TopK", {x, longs({1}, {4})}, {}, "top 4");
  refuses("TopK", {x, longs({1}, {-1})}, {}, "top -1");
}

TEST(Indexing, NamesABadShapeOrAttribute) {
  const Array x = any({2, 3});
  const Array zero = longs({1, 1}, {0});
  refuses("GatherElements", {x, longs({1}, {0})}, {}, "do not fit data");
  refuses("GatherElements", {x, longs({1, 4}, {0, 0, 0, 0})}, {}, "do not fit data");
  refuses("GatherElements", {x, x}, {}, "int64 or int32");
  refuses("GatherND", {x, longs({3}, {0, 0, 0})}, {}, "do not fit data");
  refuses("GatherND", {x, zero}, {{"batch_dims", 1}}, "batch dimensions");
  refuses("GatherND", {x, zero}, {{"batch_dims", 2}}, "batch_dims is 2");
  refuses("ScatterElements", {x, zero, x}, {}, "updates has shape");
  refuses("ScatterND", {x, zero, any({1, 2})}, {}, "updates has shape");
  refuses("ScatterND", {x, zero, zero}, {}, "updates are int64");
  refuses("ScatterND", {x, zero, any({1, 3})}, {{"reduction", "or"}}, "no reduction \"or\"");
  refuses("TensorScatter", {x, x}, {}, "axis 0");
  refuses("TensorScatter", {x, any({2, 4})}, {{"axis", 1}}, "4 steps does not fit");
  refuses("TensorScatter", {x, any({1, 3})}, {{"axis", 1}}, "update has shape");
  refuses("ReverseSequence", {x, longs({1}, {1})}, {}, "sequence_lens has shape");
  refuses("ReverseSequence", {x, longs({1}, {1})}, {{"time_axis", 1}}, "time_axis");
  refuses("Compress", {x, bools({1, 1}, {1})}, {}, "condition has shape");
  refuses("Unique", {x}, {{"axis", 2}}, "axis 2 is out of range");
  refuses("TopK", {x, longs({0}, {})}, {}, "k must be one number");
  refuses("Trilu", {any({3})}, {}, "at least 2 dimensions");
  refuses("EyeLike", {any({3})}, {}, "input has shape");
  refuses("OneHot", {zero, longs({}, {-2}), any({2})}, {}, "negative");
  refuses("OneHot", {zero, longs({}, {2}), any({1})}, {}, "pair of values");
  refuses("DepthToSpace", {any({1, 6, 1, 1})}, {{"blocksize", 2}}, "not a multiple of 4");
  refuses("SpaceToDepth", {any({1, 1, 2, 3})}, {{"blocksize", 2}}, "width is 3");
  refuses("SpaceToDepth", {any({1, 1, 2, 2})}, {{"blocksize", 0}}, "blocksize 0");
  refuses("CenterCropPad", {x, longs({1}, {2})}, {}, "sizes has shape");
}

TEST(Mathematics, TakesEmptyTensors) {
  gives("Det", {any({2, 0, 0})}, {}, Array::floats({2}, {1, 1}));
  gives("CumSum", {any({2, 0}), longs({}, {1})}, {}, any({2, 0}));
  gives("Hardmax", {any({2, 0})}, {}, any({2, 0}));
  gives("SoftmaxCrossEntropyLoss", {any({0, 3}), longs({0}, {})}, {{"reduction", "sum"}},
        Array::floats({}, {0}));
}

TEST(Mathematics, NamesABadOperand) {
  const Array x = any({2, 3});
  const Array bytes = Array::of(ElementType::uint8, {1}, {1});
  refuses("Det", {x}, {}, "rows and the columns");
  refuses("CumSum", {x, longs({}, {2})}, {}, "axis 2 is out of range");
  refuses("CumSum", {x, longs({0}, {})}, {}, "axis must be one number");
  refuses("BitwiseAnd", {x, x}, {}, "integers, not float32");
  refuses("BitShift", {bytes, bytes}, {{"direction", "UP"}}, "not \"UP\"");
  refuses("BitShift", {Array::floats({}, {1}), Array::floats({}, {1})}, {{"direction", "LEFT"}},
          "takes integers");
  refuses("BitCast", {bytes}, {{"to", 1}}, "differ in width");
  refuses("NegativeLogLikelihoodLoss", {x, longs({2}, {0, 3})}, {}, "label 3");
  refuses("NegativeLogLikelihoodLoss", {x, longs({1}, {0})}, {}, "labels has shape");
  refuses("SoftmaxCrossEntropyLoss", {x, longs({2}, {0, 0}), any({2})}, {}, "weights has shape");
  refuses("SoftmaxCrossEntropyLoss", {any({1, 0}), longs({1}, {0})}, {}, "0 classes");
  refuses("RandomNormalLike", {bytes}, {}, "floating point, not uint8");
  refuses("Multinomial", {any({2, 0})}, {}, "no classes");
  refuses("Multinomial", {Array::floats({1, 2}, {0, NAN})}, {}, "row 0");
  refuses("Dropout", {x, Array::floats({}, {1}), bools({}, {1})}, {}, "ratio");
}

TEST(Einsum, TakesRanksFromTheEquation) {
  const Array square = Array::floats({2, 2}, {1, 2, 3, 4});
  gives("Einsum", {square, square}, {{"equation", "ii,ji->j"}}, Array::floats({2}, {9, 19}));
}

TEST(Einsum, MultipliesByPackedWeightsInOneStep) {
  Model model;
  model.output(model.op("Einsum", {model.input({3, 4}, Declared::rank), model.weights({5, 4})},
                        {{"equation", "ik,jk->ij"}}));
  Model plain;
  plain.output(plain.op("MatMul", {plain.input({3, 4}, Declared::rank), plain.weights({4, 5})}));
  EXPECT_EQ(steps_of(model), steps_of(plain));
}

TEST(Einsum, NamesABadEquation) {
  const Array x = any({2, 3});
  refuses("Einsum", {x}, {{"equation", "ij,jk"}}, "does not fit 1 inputs");
  refuses("Einsum", {x}, {{"equation", "i1"}}, "only letters");
  refuses("Einsum", {x}, {{"equation", "i.."}}, "only letters");
  refuses("Einsum", {x}, {{"equation", "ij->k"}}, "no input has");
  refuses("Einsum", {x}, {{"equation", "ij->ii"}}, "repeats a letter");
  refuses("Einsum", {x}, {{"equation", "ijk->kji"}}, "does not fit");
  const Model unknown_rank = one_node("Einsum", {x}, {{"equation", "...ijk"}}, Declared::nothing);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "does not fit", error_of([&] { run(unknown_rank); }));
}

TEST(Einsum, RefusesSizesThatDifferEvenIfTheirProductsAgree) {
  for (const Declared declared : kDeclarations) {
    const auto error = [&](const std::vector<Array>& inputs, const char* equation) {
      return error_of([&] { run(one_node("Einsum", inputs, {{"equation", equation}}, declared)); });
    };
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "invalid_",
                        error({any({2, 3}), any({3, 2})}, "ij,ij->"));
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "invalid_", error({any({2, 3})}, "ii->i"));
  }
}

}  // namespace
}  // namespace twinfer::test
