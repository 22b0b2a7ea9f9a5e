// A decoder's cache that is fed back changes within its own memory.
#include "tests/engine/support/checks.h"

namespace twinfer::test {
namespace {

constexpr int64_t kHeadSize = 8;

Array int32_array(Sizes shape, int64_t number) {
  return Array::of(ElementType::int32, std::move(shape), {static_cast<double>(number)});
}

/// Two heads, with every feature of a token equal to its number, and negated in the second head.
Numbers heads_of(const Numbers& tokens) {
  Numbers features;
  for (const double sign : {1, -1}) {
    for (const double token : tokens) features.insert(features.end(), kHeadSize, sign * token);
  }
  return features;
}

Tensor cache_of(const Numbers& tokens) {
  return Array::of(ElementType::float32, {1, 2, std::ssize(tokens), kHeadSize}, heads_of(tokens))
      .to_tensor(shared_runtime());
}

enum class Form { concat, concat_in_branches, group_query, scatter };

/// A run writes one token into the cache, and then reads it at an index.
class Decoder {
 public:
  explicit Decoder(Form form, const Numbers& tokens = {}) : present(model.output(extended(form))) {
    model.output(
        model.op("Gather", {form == Form::group_query ? next : present, index}, {{"axis", 2}}));
    session.emplace(load(model));
    bindings.emplace(bind_feeds(*session, model.feeds()));
    bindings->feed_back(present, past);
    bindings->set(past, cache_of(tokens));
  }

  void write(int64_t position, double token, int64_t read_at = 0) {
    bindings->set(next, cache_of({token}));
    bindings->set(last, int32_array({1}, position).to_tensor(shared_runtime()));
    bindings->set(total, int32_array({}, position + 1).to_tensor(shared_runtime()));
    bindings->set(index, Array::integers({read_at}).to_tensor(shared_runtime()));
    session->run(*bindings);
  }
  void append(double token, int64_t read_at = 0) {
    const int64_t length = bindings->get(past).shape()[2];
    write(length, token, read_at);
  }

  [[nodiscard]] const std::byte* address() const { return bindings->get(past).bytes().data(); }
  [[nodiscard]] Numbers cache() const { return numbers(bindings->get(past)); }

  Model model{24};
  Name past = model.input({1, 2, 0, kHeadSize}, Declared::rank);
  Name next = model.input({1, 2, 1, kHeadSize});
  Name last = model.input(int32_array({1}, 0));
  Name total = model.input(int32_array({}, 1));
  Name index = model.input(Array::integers({0}));
  Name present;
  std::optional<Session> session;
  std::optional<Bindings> bindings;

 private:
  Name concat(Model& graph) const { return graph.op("Concat", {past, next}, {{"axis", 2}}); }

  Name in_branches(Model& graph, int depth) const {
    if (depth == 0) return concat(graph);
    Model taken = graph.subgraph();
    taken.output(in_branches(taken, depth - 1));
    Model other = graph.subgraph();
    other.output(other.op("Neg", {past}));
    const Name condition = graph.op("Equal", {total, total});
    return graph.op("If", {condition}, {{"then_branch", taken}, {"else_branch", other}});
  }

  Name extended(Form form) {
    if (form == Form::concat) return concat(model);
    if (form == Form::concat_in_branches) return in_branches(model, 2);
    if (form == Form::scatter) return model.op("TensorScatter", {past, next, last});
    const Name token = model.op("Reshape", {next, model.integers({1, 1, -1})});
    return model.op("com.microsoft.GroupQueryAttention",
                    {token, token, token, past, past, last, total},
                    {{"num_heads", 2}, {"kv_num_heads", 2}}, 2)[1];
  }
};

class GrowingCache : public testing::TestWithParam<Form> {
 protected:
  void append_four() {
    for (const double token : {1, 2, 3, 4}) decoder.append(token);
  }

  Decoder decoder{GetParam()};
};

TEST_P(GrowingCache, SeldomMovesAndLeavesTheRestOfMemoryFlat) {
  int moves = 0;
  Numbers tokens;
  size_t most_beside_the_cache = 0;
  const size_t at_first = shared_runtime().allocated_bytes();
  for (int step = 1; step <= 1000; ++step) {
    const std::byte* before = decoder.address();
    decoder.append(tokens.emplace_back(step));
    moves += decoder.address() != before ? 1 : 0;
    const size_t room = decoder.bindings->get(decoder.past).bytes().size() * 3 / 2;
    const size_t now = shared_runtime().allocated_bytes();
    most_beside_the_cache =
        std::max(most_beside_the_cache + room + at_first, now) - room - at_first;
  }
  EXPECT_LE(moves, 18);  // 1.5^18 > 1000
  EXPECT_EQ(decoder.cache(), heads_of(tokens));
  // Less than another copy of the cache, though no two steps had the same shapes.
  EXPECT_LT(most_beside_the_cache, decoder.bindings->get(decoder.past).bytes().size());
}

TEST_P(GrowingCache, IsAsItWasAfterARunThatFails) {
  append_four();
  const std::byte* before = decoder.address();
  EXPECT_ERROR(decoder.append(9, 100), "index 100 is out of range");
  EXPECT_EQ(decoder.cache(), heads_of({1, 2, 3, 4}));
  decoder.append(5);
  EXPECT_EQ(decoder.address(), before);
  EXPECT_EQ(decoder.cache(), heads_of({1, 2, 3, 4, 5}));
}

TEST_P(GrowingCache, NeverChangesUnderSomeoneWhoHoldsIt) {
  append_four();
  const Tensor held = decoder.bindings->get(decoder.present);
  decoder.append(5);
  EXPECT_EQ(numbers(held), heads_of({1, 2, 3, 4}));
  EXPECT_EQ(decoder.cache(), heads_of({1, 2, 3, 4, 5}));
}

INSTANTIATE_TEST_SUITE_P(Forms, GrowingCache,
                         testing::Values(Form::concat, Form::concat_in_branches));

TEST(CacheOfFixedLength, IsUpdatedInPlaceAndRestoredAfterAFailure) {
  Decoder decoder(Form::scatter, {7, 8, 9});
  const Tensor callers = decoder.bindings->get(decoder.past);
  decoder.write(0, 1);
  EXPECT_EQ(numbers(callers), heads_of({7, 8, 9}));
  const std::byte* before = decoder.address();
  EXPECT_ERROR(decoder.write(1, 5, 100), "index 100 is out of range");
  decoder.write(2, 3);
  EXPECT_EQ(decoder.address(), before);
  EXPECT_EQ(decoder.cache(), heads_of({1, 8, 3}));
}

TEST(PackedCache, GrowsByHalfWhenItIsFull) {
  Decoder decoder(Form::group_query);
  Numbers tokens;
  int growths = 0;
  for (int position = 0; position < 1000; ++position) {
    const size_t before = shared_runtime().allocated_bytes();
    decoder.write(position, tokens.emplace_back(position + 1));
    const size_t cache_bytes = tokens.size() * 2 * kHeadSize * sizeof(float);
    growths +=
        position > 100 && shared_runtime().allocated_bytes() > before + cache_bytes / 4 ? 1 : 0;
  }
  EXPECT_FALSE(decoder.bindings->is_on_host(decoder.past));
  // Keys and values each, as 1.5^6 > 10, and attention's scratch at every 256 tokens.
  EXPECT_LE(growths, 2 * 6 + 3);
  EXPECT_EQ(decoder.cache(), heads_of(tokens));
}

TEST(PackedCache, MayStartWithNoTokensOfNoFeatures) {
  Decoder decoder(Form::group_query);
  decoder.bindings->set(decoder.past, Array::floats({1, 2, 0, 0}, {}).to_tensor(shared_runtime()));
  for (const int position : {0, 1}) decoder.write(position, position + 1);
  EXPECT_EQ(decoder.cache(), heads_of({1, 2}));
}

TEST(PackedCache, SurvivesAFailureABranchAndAChange) {
  Decoder decoder(Form::group_query);
  for (const int position : {0, 1, 2}) decoder.write(position, position + 1);
  EXPECT_ERROR(decoder.write(3, 9, 100), "index 100 is out of range");
  decoder.write(3, 4);
  Bindings branch = *decoder.bindings;
  decoder.write(4, 5);
  std::swap(branch, *decoder.bindings);
  decoder.write(4, 6);
  EXPECT_EQ(numbers(branch.get(decoder.past)), heads_of({1, 2, 3, 4, 5}));

  std::ranges::copy(cache_of({5, 4, 3, 2, 1}).bytes(),
                    decoder.bindings->get(decoder.past).bytes().data());
  decoder.write(5, 7);
  EXPECT_EQ(decoder.cache(), heads_of({5, 4, 3, 2, 1, 7}));
}

TEST(Cache, ThatIsReadAfterItsBranchKeepsItsOldElements) {
  for (const bool through_alias : {false, true}) {
    Model model;
    const Name past = model.input({2, 0}, Declared::rank);
    const Name condition = model.input(Array::of(ElementType::boolean, {}, {1}));
    const auto in_branch = [&](const std::function<Name(Model&)>& make) {
      Model branch = model.subgraph();
      branch.output(make(branch));
      return model.op("If", {condition}, {{"then_branch", branch}, {"else_branch", branch}});
    };
    const Name old = through_alias
                         ? in_branch([&](Model& branch) { return branch.op("Identity", {past}); })
                         : past;
    const Name next = model.input({2, 1});
    const Name present = model.output(
        in_branch([&](Model& branch) { return branch.op("Concat", {past, next}, {{"axis", 1}}); }));
    const Name negated = model.output(model.op("Neg", {old}));

    const Session session = load(model);
    Bindings bindings = bind_feeds(session, model.feeds());
    bindings.feed_back(present, past);
    for (const float token : {1.F, 2.F, 3.F}) {
      bindings.set(next, floats({2, 1}, {token, 10 * token}));
      session.run(bindings);
    }
    EXPECT_EQ(numbers(bindings.get(negated)), (Numbers{-1, -2, -10, -20}));
    EXPECT_ERROR(bindings.feed_back(present, condition), "cannot feed float32 output");
  }
}

}  // namespace
}  // namespace twinfer::test
