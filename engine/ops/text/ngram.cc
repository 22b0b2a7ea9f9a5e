// TfIdfVectorizer. Its pool becomes a trie, in which CountNgrams looks up runs of tokens.
#include <map>

#include <utility>

#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/text/string_table.h"

namespace twinfer::engine {
namespace {

/// A row of the trie, which is sorted by the first two. The root is state 0.
struct Edge {
  int64_t from;
  int64_t token;
  int64_t to;
  int64_t column;  // Negative if no n-gram ends here.
};

void count_type(const Inference& node) {
  if (node.type(0) != ElementType::int64) reject({"it takes int64, not ", node.type(0)});
  all_alike(node);
  node.outputs[0].type = ElementType::float32;
}

void count_shape(const Inference& node) {
  require_shape(node, 1, {Dim::unknown(), 4}, "the trie");
  Dims shape = node.shape(0);
  if (shape.size() > 2) reject({"its input must be a list or a matrix, not ", to_text(shape)});
  if (!shape.empty()) shape.pop_back();
  shape.emplace_back(node.attributes.integer("columns"));
  node.set_shape(shape);
}

void count_ngrams(const Invocation& call) {
  const std::span<const Edge> trie(call.inputs[1].as<Edge>(), call.inputs[1].size() / 4);
  const auto columns = static_cast<size_t>(call.output().shape.back());
  const size_t rows = call.output().size() / columns;
  const size_t length = call.inputs[0].size() / rows;
  const int64_t most_skipped = call.attributes.integer("max_skip_count");
  std::ranges::fill(call.output().bytes(), std::byte{0});

  const auto count_from = [&](size_t row, size_t start, size_t step) {
    int64_t state = 0;
    for (size_t at = start; at < length; at += step) {
      count_work(64);
      const std::pair wanted(state, call.inputs[0].as<int64_t>()[row * length + at]);
      const auto key_of = [](const Edge& each) { return std::pair(each.from, each.token); };
      const auto edge = std::ranges::lower_bound(trie, wanted, {}, key_of);
      if (edge == trie.end() || key_of(*edge) != wanted) return;
      // A single token skips nothing, so it counts once.
      if (edge->column >= 0 && std::cmp_less(edge->column, columns) && (at > start || step == 1))
        ++call.output().as<float>()[row * columns + static_cast<size_t>(edge->column)];
      state = edge->to;
    }
  };
  for (size_t row = 0; row < rows; ++row) {
    for (size_t skipped = 0; skipped < length && std::cmp_less_equal(skipped, most_skipped);
         ++skipped) {
      for (size_t start = 0; start < length; ++start) count_from(row, start, skipped + 1);
    }
  }
}

/// The pool's strings as `find_keys` numbers them.
std::vector<int64_t> numbered(std::span<const std::string> pool) {
  std::map<std::string_view, int64_t> last;
  std::vector<int64_t> numbers(pool.size());
  for (size_t i = pool.size(); i-- > 0;) numbers[i] = last.emplace(pool[i], i).first->second;
  return numbers;
}

Tensor trie_of(const Attributes& attributes, std::span<const int64_t> pool, Allocator& allocator) {
  const ShapeView starts = attributes.integers("ngram_counts");
  const ShapeView columns = attributes.integers("ngram_indexes");
  const int64_t shortest = attributes.integer("min_gram_length");
  const int64_t longest = attributes.integer("max_gram_length");
  const CountedBytes counted(allocator, pool.size() * 3 * sizeof(Edge));
  std::map<std::pair<int64_t, int64_t>, Edge> edges;
  size_t ngram = 0;
  for (size_t i = 0; i < starts.size(); ++i) {
    const auto length = static_cast<int64_t>(i + 1);
    const int64_t end = i + 1 < starts.size() ? starts[i + 1] : std::ssize(pool);
    if (starts[i] < 0 || starts[i] > end || end > std::ssize(pool) ||
        (end - starts[i]) % length != 0)
      reject({"ngram_counts does not divide a pool of ", pool.size()});
    for (int64_t first = starts[i]; first < end; first += length, ++ngram) {
      if (ngram == columns.size()) reject({"ngram_indexes is too short"});
      if (length < shortest || length > longest) continue;
      Edge root{};
      Edge* edge = &root;
      for (const int64_t token : pool.subspan(static_cast<size_t>(first), i + 1)) {
        const Edge next{edge->to, token, std::ssize(edges) + 1, -1};
        edge = &edges.try_emplace({next.from, token}, next).first->second;
      }
      edge->column = columns[ngram];
    }
  }
  Tensor trie(allocator, ElementType::int64, Shape{std::ssize(edges), 4});
  std::ranges::transform(edges, trie.as<Edge>(), [](const auto& entry) { return entry.second; });
  return trie;
}

void vectorizer_type(const Inference& node) {
  const bool has_strings = !node.attributes.texts("pool_strings").empty();
  if (has_strings ? node.type(0) != ElementType::string : !is_index(node.type(0)))
    reject({"its pool has ", has_strings ? "strings" : "integers", ", but its input is ",
            node.type(0)});
  node.outputs[0].type = ElementType::float32;
}

bool expand_vectorizer(Expansion& graph, const Node& node) {
  const Attributes& attributes = node.attributes;
  Allocator& allocator = graph.graph().allocator();
  const ShapeView indexes = attributes.integers("ngram_indexes");
  if (indexes.empty() || std::ranges::min(indexes) < 0 || std::ranges::max(indexes) >= kMaxElements)
    reject({"ngram_indexes is empty, or out of range"});
  const int64_t columns = std::ranges::max(indexes) + 1;

  const Tensor words = list_attribute(attributes, {"pool_strings"}, allocator);
  Value* tokens = words ? find_keys(graph, node.inputs[0], words)
                        : graph.cast(node.inputs[0], ElementType::int64);
  const Tensor trie =
      words ? trie_of(attributes, numbered(attributes.texts("pool_strings")), allocator)
            : trie_of(attributes, attributes.integers("pool_int64s"), allocator);
  Value* counts =
      graph.emit("twinfer.CountNgrams", {tokens, graph.graph().add_constant(trie)},
                 Attributes()
                     .set_integer("columns", columns)
                     .set_integer("max_skip_count", attributes.integer("max_skip_count")));
  const size_t mode = attributes.choice("mode", {"TF", "IDF", "TFIDF"});
  if (mode == 1) counts = graph.emit("Min", {counts, graph.scalar(1)});
  const Tensor weights = list_attribute(attributes, {"weights"}, allocator);
  if (!weights || mode == 0) return graph.replace_outputs(node, {counts});
  // The weights are in the order of the pool.
  Value* by_column =
      graph.emit("ScatterElements", {graph.emit("ConstantOfShape", {graph.integers({columns})}),
                                     graph.integers(indexes), graph.graph().add_constant(weights)});
  return graph.replace_outputs(node, {graph.emit("Mul", {counts, by_column})});
}

constexpr auto kOperators = std::to_array<Operator>({
    with_expansion(
        {{"TfIdfVectorizer",
          "max_gram_length max_skip_count min_gram_length mode ngram_counts ngram_indexes "
          "pool_int64s pool_strings weights"},
         1,
         1,
         vectorizer_type,
         no_shape,
         nullptr,
         Operator::kRareValues},
        expand_vectorizer),
    {{"twinfer.CountNgrams", "columns max_skip_count"},
     2,
     2,
     count_type,
     count_shape,
     count_ngrams,
     Operator::kTuned},
});

}  // namespace

std::span<const Operator> ngram_operators() { return kOperators; }

}  // namespace twinfer::engine
