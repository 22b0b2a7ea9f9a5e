// Subgraphs, sequences and functions, beyond what ONNX's node tests cover.
#include "onnx-ml.pb.h"
#include "tests/engine/support/checks.h"
#include "tests/engine/support/oracle.h"

namespace twinfer::test {
namespace {

Array count(int64_t value) {
  return Array::of(ElementType::int64, {}, {static_cast<double>(value)});
}

Name branch(Model& model, Name condition, const std::function<Name(Model&)>& then,
            const std::function<Name(Model&)>& otherwise) {
  Model first = model.subgraph();
  first.output(then(first));
  Model second = model.subgraph();
  second.output(otherwise(second));
  return model.op("If", {condition}, {{"then_branch", first}, {"else_branch", second}});
}

TEST(If, BranchesMayDifferInRankAndCaptureFromFarOutside) {
  for (const bool taken : {true, false}) {
    Model model;
    const Name condition = model.input(flag(taken));
    const Name x = model.op("Neg", {model.input(Array::floats({2, 1}, {1, 2}))});
    const Name factor = model.scalar(10);
    const auto nested = [&](Model& inner) {
      return branch(
          inner, condition, [&](Model& last) { return last.op("Mul", {x, factor}); },
          [&](Model&) { return factor; });
    };
    const Name y =
        branch(model, condition, nested, [&](Model& inner) { return inner.op("Squeeze", {x}); });
    model.output(model.op("Abs", {y}));
    model.output(model.op("Shape", {y}));
    expect_everywhere(model,
                      taken ? std::vector{Array::floats({2, 1}, {10, 20}), Array::integers({2, 1})}
                            : std::vector{Array::floats({2}, {1, 2}), Array::integers({2})});
  }
}

TEST(If, ABranchThatCannotWorkIsAFaultOnlyWhenTaken) {
  Model model;
  const Name condition = model.input(flag(false));
  const Name x = model.input(Array::floats({2}, {1, 2}));
  model.output(branch(
      model, condition, [&](Model& inner) { return inner.op("Squeeze", {x, inner.integers({0})}); },
      [&](Model&) { return x; }));
  for (const auto& file : {model.bytes(), shared_runtime().prepare_bytes(model.bytes())}) {
    const Session session = shared_runtime().load_bytes(file);
    EXPECT_EQ(run(session, model.feeds())[0], Array::floats({2}, {1, 2}));
    EXPECT_ERROR(run(session, {{std::string(condition), flag(true)}, model.feeds()[1]}),
                 "cannot squeeze axis 0 of [2]");
  }
}

TEST(If, WithAConstantConditionIsItsBranch) {
  Model model;
  const Name x = model.op("MatMul", {model.input({2, 3}), model.weights({3, 3})});
  const Name has_six = model.op("Equal", {model.op("Size", {x}), model.constant(count(6))});
  model.output(branch(
      model, has_six, [&](Model& inner) { return inner.op("Relu", {x}); },
      [&](Model& inner) { return inner.op("Neg", {x}); }));
  EXPECT_EQ(steps_of(model), "FusedMatMul");
  for (const double y : run(model)[0].numbers()) EXPECT_GE(y, 0);
}

TEST(If, BranchesMustAgreeInType) {
  Model model;
  const Name condition = model.input(flag(true));
  model.output(branch(
      model, condition, [&](Model&) { return condition; },
      [](Model& inner) { return inner.scalar(1); }));
  EXPECT_ERROR(load(model), "output 0 would be bool or float32");
}

/// Appends the iteration's number to a list while it is shorter than 3, and scans the lengths.
Model counting_loop(int64_t trips) {
  Model model;
  Model body = model.subgraph();
  const Name trip = body.op("Unsqueeze", {body.input(count(0)), body.integers({0})});
  body.input(flag(true));
  const Name list =
      body.op("Concat", {body.input(Array::integers({}), Declared::rank), trip}, {{"axis", 0}});
  body.output(body.op("Less", {body.op("Size", {list}), body.constant(count(3))}));
  body.output(list);
  body.output(body.op("Shape", {list}));
  const auto outputs =
      model.op("Loop", {model.input(count(trips)), model.constant(flag(true)), model.integers({})},
               {{"body", body}}, 2);
  for (const Name output : outputs) model.output(output);
  return model;
}

TEST(Loop, EndsAtItsCountOrItsConditionAndItsStateMayGrow) {
  const auto lengths = [](int64_t trips, const Numbers& list) {
    return Array::of(ElementType::int64, {trips, 1}, list);
  };
  expect_everywhere(counting_loop(2), {Array::integers({0, 1}), lengths(2, {1, 2})});
  expect_everywhere(counting_loop(9), {Array::integers({0, 1, 2}), lengths(3, {1, 2, 3})});
  expect_everywhere(counting_loop(0), {Array::integers({}), lengths(0, {})});
}

TEST(Loop, NamesAStateThatBreaksItsDeclaredRank) {
  Model model;
  Model body = model.subgraph();
  body.input(count(0));
  body.output(body.input(flag(true)));
  body.output(body.op("Unsqueeze", {body.input({2}), body.integers({0})}));
  model.output(
      model.op("Loop", {model.constant(count(2)), "", model.input({2})}, {{"body", body}}));
  EXPECT_ERROR(run(model), "has shape [1,2], but must have [?]");
}

TEST(Scan, FollowsItsAxesAndDirections) {
  Model model;
  Model body = model.subgraph();
  const Name state = body.input({2});
  const Name sum = body.output(body.op("Add", {state, body.input({2})}));
  body.output(body.op("Identity", {sum}));
  const Name zeros = model.constant(Array::floats({2}, {0, 0}));
  const auto outputs =
      model.op("Scan", {zeros, model.input(Array::floats({2, 3}, {1, 2, 3, 10, 20, 30}))},
               {{"body", body},
                {"num_scan_inputs", 1},
                {"scan_input_axes", {-1}},
                {"scan_input_directions", {1}},
                {"scan_output_axes", {1}},
                {"scan_output_directions", {1}}},
               2);
  for (const Name output : outputs) model.output(output);
  expect_everywhere(model,
                    {Array::floats({2}, {6, 60}), Array::floats({2, 3}, {6, 5, 3, 60, 50, 30})});
}

TEST(Scan, InOpset8TakesEachRowOfABatchApart) {
  Model model(8);
  Model body = model.subgraph();
  const Name state = body.input({1});
  const Name sum = body.output(body.op("Add", {state, body.input({1})}));
  body.output(body.op("Identity", {sum}));
  const Name starts = model.input(Array::floats({2, 1}, {0, 100}));
  const Name terms = model.input(Array::floats({2, 3, 1}, {1, 2, 3, 10, 20, 30}));
  const Attributes attributes{{"body", body}, {"num_scan_inputs", 1}, {"directions", {1}}};
  for (const Name output : model.op("Scan", {"", starts, terms}, attributes, 2))
    model.output(output);
  expect_everywhere(
      model, {Array::floats({2, 1}, {6, 160}), Array::floats({2, 3, 1}, {3, 5, 6, 130, 150, 160})});
}

TEST(Sequences, AreSplitEditedMappedAndJoined) {
  Model model;
  const Name x = model.input(Array::floats({5}, {1, 2, 3, 4, 5}));
  const Name parts = model.op("SplitToSequence", {x, model.constant(count(2))});
  const Name last = model.op("SequenceAt", {parts, model.constant(count(-1))});
  const Name rotated = model.op(
      "SequenceInsert", {model.op("SequenceErase", {parts}), last, model.constant(count(0))});
  Model body = model.subgraph();
  body.output(body.op("Neg", {body.input({1}, Declared::rank)}));
  const Name optional =
      model.op("Optional", {model.op("SequenceMap", {rotated}, {{"body", body}})});
  model.output(
      model.op("ConcatFromSequence", {model.op("OptionalGetElement", {optional})}, {{"axis", 0}}));
  model.output(model.op("SequenceLength", {rotated}));
  expect_everywhere(model, {Array::floats({5}, {-5, -1, -2, -3, -4}), count(3)});
}

TEST(Sequences, NameTheirMisuse) {
  const auto error_with = [](const std::function<Name(Model&, Name)>& use) {
    Model model;
    model.output(use(model, model.op("SequenceConstruct", {model.input({2}), model.input({3})})));
    return error_of([&] { run(model); });
  };
  const auto expect = [&](const char* text, const std::function<Name(Model&, Name)>& use) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, text, error_with(use));
  };
  expect("is a sequence; ask for the other outputs", [](Model&, Name list) { return list; });
  expect("input 0 must be a tensor", [](Model& m, Name list) { return m.op("Relu", {list}); });
  expect("position 2 is out of range",
         [](Model& m, Name list) { return m.op("SequenceAt", {list, m.constant(count(2))}); });
  expect("cannot join shapes [2] and [3]", [](Model& m, Name list) {
    return m.op("ConcatFromSequence", {list}, {{"axis", 0}, {"new_axis", 1}});
  });
}

/// Makes `body` a function of `model`, in the default domain so that Model::op can call it.
onnx::FunctionProto& define(Model& model, const char* name, const Model& body) {
  onnx::FunctionProto& function = *model.proto().add_functions();
  function.set_name(name);
  for (const auto& input : body.proto().graph().input()) function.add_input(input.name());
  for (const auto& output : body.proto().graph().output()) function.add_output(output.name());
  *function.mutable_node() = body.proto().graph().node();
  return function;
}

TEST(Functions, AreInlinedWithTheirCallersAttributesOrDefaults) {
  Model model;
  Model leaky = model.subgraph();
  leaky.output(leaky.op("LeakyRelu", {leaky.input({1})}, {{"alpha", 0.F}}));
  onnx::FunctionProto& function = define(model, "Leaky", leaky);
  onnx::AttributeProto& alpha = *function.mutable_node(0)->mutable_attribute(0);
  onnx::AttributeProto& fallback = *function.add_attribute_proto() = alpha;
  alpha.set_ref_attr_name("slope");
  fallback.set_name("slope");
  fallback.set_f(0.5F);

  Model twice = model.subgraph();
  twice.output(twice.op("Leaky", {twice.op("Leaky", {twice.input({1})}, {{"slope", 0.25F}})}));
  define(model, "Twice", twice);
  model.output(model.op("Twice", {model.op("Twice", {model.input(Array::floats({2}, {-64, 3}))})}));
  expect_everywhere(model, {Array::floats({2}, {-1, 3})});
}

TEST(Functions, ThatCallThemselvesAreRefused) {
  Model model;
  Model body = model.subgraph();
  body.output(body.op("Again", {body.input({1})}));
  define(model, "Again", body);
  model.output(model.op("Again", {model.input({1})}));
  EXPECT_ERROR(load(model), "nest more than 32 deep, or a function calls itself");
}

}  // namespace
}  // namespace twinfer::test
