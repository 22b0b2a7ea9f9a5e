#include "onnx-ml.pb.h"
#include "tests/engine/support/checks.h"

namespace twinfer::test {
namespace {

/// sum = x + bias and twice = sum + sum, where the file lists the bias as an input too.
class BindingsTest : public testing::Test {
 protected:
  BindingsTest() {
    auto& graph = *model.proto().mutable_graph();
    *graph.add_input() = graph.input(0);
    graph.mutable_input(1)->set_name(std::string(bias));
    for (auto& output : *graph.mutable_output()) *output.mutable_type() = graph.input(0).type();
    session = load(model);
    bindings = session->create_bindings();
  }

  Model model;
  Name x = model.input({2});
  Name bias = model.constant(Array::floats({2}, {10, 20}));
  Name sum = model.output(model.op("Add", {x, bias}));
  Name twice = model.output(model.op("Add", {sum, sum}));
  std::optional<Session> session;
  std::optional<Bindings> bindings;
};

TEST_F(BindingsTest, InsertsUpdatesErasesAndCounts) {
  EXPECT_ERROR(bindings->update(x, floats({2}, {1, 2})), "is not bound");
  bindings->insert(session->placeholder(x), floats({2}, {1, 2}));
  EXPECT_ERROR(bindings->insert(x, floats({2}, {3, 4})), "is bound already");
  EXPECT_ERROR(bindings->update(x, floats({3}, {3, 4, 5})),
               "has shape [3], but the model wants [2]");
  bindings->update(x, floats({2}, {3, 4}));
  EXPECT_EQ(numbers(bindings->get(session->placeholder(x))), (Numbers{3, 4}));

  session->run(*bindings);
  EXPECT_EQ(bindings->count(), 3U);
  EXPECT_EQ(bindings->total_bytes(), 24U);
  EXPECT_EQ(bindings->entries()[2].placeholder, session->placeholder(twice));
  EXPECT_TRUE(bindings->erase(sum));
  EXPECT_FALSE(bindings->erase(sum));
  EXPECT_ERROR(bindings->get(sum), "has not been computed");
  bindings->clear();
  EXPECT_EQ(bindings->count(), 0U);
  EXPECT_ERROR(session->run(*bindings), "is missing");
}

TEST_F(BindingsTest, KnowsEachPlaceholdersRoleAndSession) {
  using enum Placeholder::Role;
  std::vector<Placeholder::Role> roles;
  for (const Placeholder& placeholder : session->placeholders())
    roles.push_back(placeholder.role());
  EXPECT_EQ(roles, (std::vector{input, initializer, output, output}));
  EXPECT_EQ(session->inputs().size(), 1U);
  const Session other = load(model);
  EXPECT_ERROR(bindings->get(other.placeholder(x)), "belongs to another session");
  EXPECT_ERROR(other.run(*bindings), "belong to another session");
}

TEST_F(BindingsTest, AllocatesOneOrAll) {
  EXPECT_EQ(bindings->first_unallocated()->name(), x);
  EXPECT_EQ(numbers(bindings->allocate(x)), (Numbers{0, 0}));
  EXPECT_EQ(bindings->first_unallocated()->name(), sum);
  EXPECT_EQ(bindings->allocate_all(), 2U);
  EXPECT_FALSE(bindings->first_unallocated());
  EXPECT_EQ(numbers(bindings->allocate(bias)), (Numbers{10, 20}));

  Model free;
  const Name input = free.input({2}, Declared::rank);
  free.output(free.op("Relu", {input}));
  Bindings unsized = load(free).create_bindings();
  EXPECT_ERROR(unsized.allocate_all(), "has no fixed shape");
  EXPECT_EQ(unsized.count(), 0U);
  EXPECT_EQ(unsized.allocate(input, Sizes{5}).bytes().size(), 20U);
}

TEST_F(BindingsTest, ReadsAndWritesTheCallersMemoryWithoutAllocating) {
  std::array<float, 6> memory{1, 2};
  const auto part = [&](size_t first) {
    return shared_runtime().borrow_tensor(
        ElementType::float32, Sizes{2},
        std::as_writable_bytes(std::span(memory).subspan(first, 2)));
  };
  bindings->set(x, part(0));
  bindings->set(sum, part(2));
  bindings->set(twice, part(4));
  session->run(*bindings);
  memory[0] = 5;
  const size_t allocations = shared_runtime().allocation_count();
  session->run(*bindings);
  EXPECT_EQ(shared_runtime().allocation_count(), allocations);
  EXPECT_EQ(memory, (std::array<float, 6>{5, 2, 15, 22, 30, 44}));

  // An output may overlap an input.
  bindings->set(sum, part(1));
  session->run(*bindings);
  EXPECT_EQ(memory, (std::array<float, 6>{5, 15, 22, 22, 30, 44}));

  bindings->set(sum, floats({3}, {0, 0, 0}));
  EXPECT_ERROR(session->run(*bindings), "has shape [2], but the tensor bound to it has [3]");
  const auto bytes = std::as_writable_bytes(std::span(memory));
  EXPECT_ERROR(shared_runtime().borrow_tensor(ElementType::float32, Sizes{2}, bytes),
               "takes 8 bytes, not 24");
  EXPECT_ERROR(shared_runtime().borrow_tensor(ElementType::float32, Sizes{2}, bytes.subspan(1, 8)),
               "aligned");
}

TEST_F(BindingsTest, OverridesAnInitializerForOneRun) {
  bindings->set(x, floats({2}, {1, 2}));
  bindings->set(bias, floats({2}, {100, 200}));
  session->run(*bindings);
  EXPECT_EQ(numbers(bindings->get(twice)), (Numbers{202, 404}));

  Bindings other = load(model).create_bindings();
  bindings->copy_initializers_to(other);
  EXPECT_EQ(numbers(other.get(bias)), (Numbers{100, 200}));

  bindings->erase(bias);
  session->run(*bindings);
  EXPECT_EQ(numbers(bindings->get(twice)), (Numbers{22, 44}));
  bindings->copy_initializers_to(other);
  EXPECT_EQ(numbers(other.get(bias)), (Numbers{10, 20}));
  EXPECT_ERROR(load(model, {.overridable_initializers = false}).placeholder(bias), "no input");
}

TEST_F(BindingsTest, ClonesAndCompares) {
  bindings->set(x, floats({2}, {1, 2}));
  session->run(*bindings);
  const Bindings shared = *bindings;
  const Bindings clone = bindings->clone();
  const Bindings elsewhere = bindings->clone_onto(load(model));
  EXPECT_TRUE(elsewhere.compare(clone).empty());

  reinterpret_cast<float*>(bindings->get(sum).bytes().data())[1] = 22.5F;
  EXPECT_TRUE(shared.compare(*bindings).empty());
  ASSERT_EQ(bindings->compare(clone).size(), 1U);
  EXPECT_EQ(bindings->compare(clone)[0].name, sum);
  EXPECT_EQ(bindings->compare(clone)[0].description,
            "1 of 2 elements differ; at [1] it is 22.5, not 22");
  EXPECT_TRUE(bindings->compare(clone, {.absolute = 0.5}).empty());
  EXPECT_TRUE(bindings->compare(clone, {.relative = 0.03}).empty());
  EXPECT_FALSE(bindings->compare(clone, {.relative = 0.02}).empty());

  bindings->erase(sum);
  EXPECT_EQ(bindings->compare(clone)[0].description, "it is expected, but not bound");
  clone.copy_to(*bindings, sum);
  EXPECT_TRUE(bindings->compare(clone).empty());
}

TEST(Outputs, NeverShareMemoryWithInputsConstantsOrEachOther) {
  Model model;
  const Name x = model.output(model.input(Array::floats({1}, {1})));
  const Name constant = model.output(model.scalar(2));
  const Name y = model.output(model.op("Neg", {x}));
  const Name same = model.output(model.op("Identity", {y}));
  const Session session = load(model);
  Bindings bindings = bind_feeds(session, model.feeds());
  session.run(bindings);
  EXPECT_NE(bindings.entries()[0].tensor.bytes().data(),
            bindings.entries()[1].tensor.bytes().data());
  EXPECT_NE(bindings.get(y).bytes().data(), bindings.get(same).bytes().data());
  bindings.get(constant).bytes()[3] = std::byte{0};
  session.run(bindings);
  EXPECT_EQ(numbers(bindings.get(constant)), Numbers{2});
}

TEST(Outputs, RunOnlyTheNodesThatTheyNeed) {
  Model model;
  const Name x = model.input({2});
  const Name fine = model.output(model.op("Neg", {x}));
  const Name faulty = model.output(model.op("Gather", {x, model.input(Array::integers({7}))}));
  const Session session = load(model);
  Bindings bindings = bind_feeds(session, model.feeds());
  session.run(bindings, {.outputs = {std::string(fine)}});
  EXPECT_FALSE(bindings.contains(faulty));
  EXPECT_ERROR(session.run(bindings),
               "index 7 is out of range for a dimension of 2 (its inputs are [2], [1])");
  EXPECT_TRUE(bindings.contains(fine));
}

TEST(Tracing, RecordsEachStepWithNamesThatStayText) {
  Model model;
  model.output(model.op("Hardmax", {model.op("Relu", {model.input({3})})}));
  model.proto().mutable_graph()->mutable_node(0)->set_name("a\"b\\c\n\xff");
  const Session session = load(model);
  Bindings bindings = bind_feeds(session, model.feeds());
  const Trace trace;
  session.run(bindings, {.trace = trace});
  EXPECT_PRED_FORMAT2(
      testing::IsSubstring,
      R"({"name":"a\"b\\c\\x0a\\xff","cat":"Relu","ph":"X","pid":1,"tid":1,"ts":0e-3,"dur":)",
      trace.chrome_json());
  EXPECT_PRED_FORMAT2(testing::IsSubstring, R"("args":{"backend":"reference","shape":"[3]"}})",
                      trace.chrome_json());
}

}  // namespace
}  // namespace twinfer::test
