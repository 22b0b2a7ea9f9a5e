// Strings, sequences and maps in the C++ API.
#include "tests/engine/support/checks.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

TEST(Values, StringsComeBackAndCanBeCloned) {
  Model model;
  const Name x = model.input(Array::floats({2}, {1.5F, -2}));
  const Name texts = model.output(model.op("Cast", {x}, {{"to", 8}}));
  const Session session = load(model);
  Bindings bindings = session.create_bindings();
  const Tensor numbers = bindings.allocate(x);
  session.run(bindings);
  const Bindings copy = bindings.clone();
  const Tensor zeros =
      shared_runtime().create_strings(Sizes{2}, std::vector<std::string_view>(2, "0"));
  EXPECT_EQ(difference(copy.get(texts), zeros), "");
  EXPECT_EQ(zeros.strings(), (std::vector<std::string_view>{"0", "0"}));
  EXPECT_ERROR(numbers.strings(), "holds float32, not strings");
  EXPECT_ERROR(shared_runtime().create_tensor(ElementType::string, Sizes{2}), "cannot be made");
}

TEST(Values, ASequenceIsReadAsOne) {
  Model model;
  const Name x = model.input({3, 2});
  const Name rows = model.output(model.op("SplitToSequence", {x}));
  const Session session = load(model);
  EXPECT_EQ(session.outputs()[0].kind, ValueKind::sequence);
  Bindings bindings = session.create_bindings();
  const Tensor whole = bindings.allocate(x);
  session.run(bindings);
  EXPECT_EQ(bindings.clone().get_sequence(rows).size(), 3U);
  EXPECT_EQ(bindings.total_bytes(), 2 * whole.bytes().size());
  EXPECT_ERROR(bindings.get(rows), "is a sequence");
  EXPECT_ERROR(bindings.get_map(rows), "is not a map");
  EXPECT_ERROR(bindings.set_sequence(x, {&whole, 1}), "does not take a sequence");
  EXPECT_ERROR(bindings.feed_back(rows, x), "cannot feed");
}

}  // namespace
}  // namespace twinfer::test
