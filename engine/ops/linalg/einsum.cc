// Einsum, written at load as transposes, sums and matrix products, so that it gets their kernels.
// Operands are contracted in pairs, from the left.
#include "engine/ops/catalog.h"
#include "engine/ops/expansion.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

/// One character for each axis: its letter, or one of kEllipsis.
using Labels = std::string;

/// The axes that "..." stands for take these from the end, so that they broadcast.
constexpr std::string_view kEllipsis = "0123456789:;";
static_assert(kEllipsis.size() == kMaxRank);

bool contains(std::string_view labels, char label) { return labels.find(label) != Labels::npos; }

/// Those of `labels` that are in `others`, or those that are not.
Labels select(std::string_view labels, std::string_view others, bool are_shared) {
  Labels selected;
  for (const char label : labels) {
    if (contains(others, label) == are_shared) selected += label;
  }
  return selected;
}

struct Equation {
  explicit Equation(const Inference& node) : Equation(node.attributes, node.inputs) {}
  Equation(const Attributes& attributes, std::span<const TensorInfo* const> operands);

  std::vector<Labels> inputs;
  Labels output;
};

/// Without spaces, and with "..." as one dot.
Labels parse_term(std::string_view term) {
  Labels labels;
  for (size_t i = 0; i < term.size(); ++i) {
    const char c = term[i];
    if (term.substr(i, 3) == "..." && !contains(labels, '.')) {
      i += 2;
    } else if ((c < 'a' || c > 'z') && (c < 'A' || c > 'Z')) {
      if (c == ' ') continue;
      reject({"the term ", Quoted{term}, " may have only letters and one \"...\""});
    }
    labels += c;
  }
  return labels;
}

void fill_ellipsis(Labels& labels, size_t axes) {
  const size_t dot = labels.find('.');
  if (dot != Labels::npos) labels.replace(dot, 1, kEllipsis.substr(kMaxRank - axes));
  if (labels.size() > kMaxRank) fail_rank_limit();
}

Equation::Equation(const Attributes& attributes, std::span<const TensorInfo* const> operands) {
  const std::string_view text = attributes.text("equation", "");
  const size_t arrow = text.find("->");
  std::string_view terms = text.substr(0, arrow);
  if (std::ranges::count(terms, ',') + 1 != std::ssize(operands)) {
    reject({"the equation ", Quoted{text}, " does not fit ", operands.size(), " inputs"});
  }

  Labels all;
  size_t widest_ellipsis = 0;
  for (const TensorInfo* operand : operands) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    Labels& labels = inputs.emplace_back(parse_term(term));
    const std::optional<Dims>& shape = operand->shape;
    const size_t rank = shape ? shape->size() : labels.size();
    const size_t axes = contains(labels, '.') ? rank + 1 - std::min(rank + 1, labels.size()) : 0;
    fill_ellipsis(labels, axes);
    if (labels.size() != rank) {
      reject({"the term ", Quoted{term}, " does not fit shape ", to_text(*shape)});
    }
    widest_ellipsis = std::max(widest_ellipsis, axes);
    all += labels;
  }

  if (arrow != Labels::npos) {
    output = parse_term(text.substr(arrow + 2));
  } else {
    output = ".";
    for (char letter = 'A'; letter <= 'z'; ++letter) {
      if (std::ranges::count(all, letter) == 1) output += letter;
    }
  }
  fill_ellipsis(output, widest_ellipsis);
  for (const char label : output) {
    if (!contains(all, label) || std::ranges::count(output, label) > 1) {
      reject({"the output of ", Quoted{text}, " repeats a letter, or has one that no input has"});
    }
  }
}

/// Only the ranks of the inputs tell how many axes "..." stands for.
bool has_ellipsis(const Attributes& attributes) {
  return contains(attributes.text("equation", ""), '.');
}

void einsum_shape(const Inference& node) {
  const auto has_rank = [](const TensorInfo* input) { return input->shape.has_value(); };
  if (has_ellipsis(node.attributes) && !std::ranges::all_of(node.inputs, has_rank)) return;
  const Equation equation(node);
  Dims sizes('z' + 1, 1);
  for (size_t input = 0; input < node.inputs.size(); ++input) {
    const Labels& labels = equation.inputs[input];
    const Dims shape = node.inputs[input]->shape.value_or(Dims(labels.size(), Dim::unknown()));
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      unify(shape[labels.find(labels[axis])], shape[axis], "the sides of a diagonal");
      Dim& size = sizes[static_cast<size_t>(labels[axis])];
      if (!size.is(1) && !shape[axis].is(1)) unify(size, shape[axis], "the sizes of one label");
      size = broadcast({size}, {shape[axis]})[0];
    }
  }
  Dims shape;
  for (const char label : equation.output) shape.push_back(sizes[static_cast<size_t>(label)]);
  node.set_shape(shape);
}

struct Operand {
  Value* value;
  Labels labels;

  [[nodiscard]] const Dim& size(char label) const {
    return (*value->info.shape)[labels.find(label)];
  }
};

class Contraction {
 public:
  explicit Contraction(Expansion& graph) : graph_(graph) {}

  /// Gives the operand a known rank, and no label twice.
  void take_diagonals(Operand& x) {
    if (!x.value->info.shape) transpose(x, identity_permutation(x.labels.size()));
    for (size_t axis = 0; axis < x.labels.size();) {
      const char label = x.labels[axis];
      const size_t twin = x.labels.find(label, axis + 1);
      if (twin == Labels::npos) {
        ++axis;
        continue;
      }
      // In a square that is flattened, the diagonal is every element n + 1 apart.
      Permutation order = identity_permutation(x.labels.size());
      std::rotate(order.begin() + axis + 1, order.begin() + twin, order.begin() + twin + 1);
      transpose(x, order);
      std::vector<Value*> sizes;
      for (size_t i = 0; i < x.labels.size(); ++i) {
        if (i != axis + 1) sizes.push_back(size_of(x.value, i));
      }
      Value* side = sizes[axis];
      sizes[axis] = graph_.emit("Mul", {side, side});
      x.value = graph_.emit(
          "Slice", {reshape(x.value, sizes), constant(0), constant(INT64_MAX),
                    constant(static_cast<int64_t>(axis)), graph_.emit("Add", {side, constant(1)})});
      x.labels.erase(axis, 1);
    }
  }

  void sum_all_but(Operand& x, const Labels& kept) {
    const Shape axes = axes_of(x, select(x.labels, kept, false));
    if (axes.empty()) return;
    x.value = graph_.emit("ReduceSum", {x.value, graph_.integers(axes)},
                          Attributes().set_integer("keepdims", 0));
    x.labels = select(x.labels, kept, true);
  }

  /// Their product, summed over all labels but `kept`.
  Operand multiply(Operand a, Operand b, const Labels& kept) {
    // A constant on the right is packed once.
    if (a.value->is_constant()) std::swap(a, b);
    sum_all_but(a, kept + b.labels);
    sum_all_but(b, kept + a.labels);
    const Labels shared = select(a.labels, b.labels, true);
    const Labels batch = select(shared, kept, true);
    const Labels depth = select(shared, kept, false);
    const Labels rows = select(a.labels, shared, false);
    const Labels columns = select(b.labels, shared, false);
    stretch(a, b, depth);
    stretch(b, a, depth);
    Value* left = as_matrices(a, batch, rows, depth);
    Value* right = as_matrices(b, batch, depth, columns);
    Value* product = graph_.emit(depth.empty() ? "Mul" : "MatMul", {left, right});

    if (rows.size() != 1 || columns.size() != 1) {
      std::vector<Value*> sizes;
      sizes.reserve(kMaxRank);
      for (size_t axis = 0; axis < batch.size(); ++axis) sizes.push_back(size_of(product, axis));
      for (const char label : rows) sizes.push_back(size_of(a, label));
      for (const char label : columns) sizes.push_back(size_of(b, label));
      product = reshape(product, sizes);
    }
    return {product, batch + rows + columns};
  }

  void arrange(Operand& x, const Labels& order) {
    if (order != x.labels) transpose(x, axes_of(x, order));
  }

 private:
  static Shape axes_of(const Operand& x, const Labels& labels) {
    Shape axes;
    for (const char label : labels) axes.push_back(static_cast<int64_t>(x.labels.find(label)));
    return axes;
  }

  // Sizes are lists of one element, which fold to constants where the model fixes them.
  Value* constant(int64_t size) { return graph_.integers({size}); }
  Value* size_of(const Operand& x, char label) { return size_of(x.value, x.labels.find(label)); }
  Value* size_of(Value* value, size_t axis) {
    const auto start = static_cast<int64_t>(axis);
    return graph_.emit("Shape", {value},
                       Attributes().set_integer("start", start).set_integer("end", start + 1));
  }
  Value* list_of(std::span<Value* const> sizes) {
    if (sizes.empty()) return graph_.integers(ShapeView());
    return graph_.emit("Concat", sizes, Attributes().set_integer("axis", 0));
  }

  Value* reshape(Value* value, std::span<Value* const> sizes) {
    return graph_.emit("Reshape", {value, list_of(sizes)},
                       Attributes().set_integer("allowzero", 1));
  }

  void transpose(Operand& x, const Permutation& order) {
    x.value = graph_.emit("Transpose", {x.value}, Attributes().set_integers("perm", order));
    x.labels = permuted(x.labels, order);
  }

  /// Broadcasts the `depth` of x to that of the other operand. Where several axes become one, this
  /// is also the only check of their sizes. MatMul checks a lone axis, without a copy.
  void stretch(Operand& x, const Operand& other, const Labels& depth) {
    const auto may_be_short = [&](char label) {
      const Dim& size = x.size(label);
      if (always_equal(size, other.size(label))) return false;
      return size.is_constant() ? size.is(1) : depth.size() > 1;
    };
    if (std::ranges::none_of(depth, may_be_short)) return;
    std::vector<Value*> sizes;
    for (const char label : x.labels) {
      sizes.push_back(contains(depth, label) ? size_of(other, label) : constant(1));
    }
    x.value = graph_.emit("Expand", {x.value, list_of(sizes)});
  }

  /// With the axes of `batch`, then one for all the `rows` and one for all the `columns`.
  Value* as_matrices(Operand& x, const Labels& batch, const Labels& rows, const Labels& columns) {
    arrange(x, batch + rows + columns);
    if (rows.size() == 1 && columns.size() == 1) return x.value;
    std::vector<Value*> sizes;
    for (const char label : batch) sizes.push_back(size_of(x, label));
    for (const Labels* group : {&rows, &columns}) {
      Value* size = constant(1);
      for (const char label : *group) size = graph_.emit("Mul", {size, size_of(x, label)});
      sizes.push_back(size);
    }
    return reshape(x.value, sizes);
  }

  Expansion& graph_;
};

bool expand_einsum(Expansion& graph, const Node& node) {
  std::vector<const TensorInfo*> infos;
  infos.reserve(node.inputs.size());
  for (const Value* input : node.inputs) {
    if (has_ellipsis(node.attributes)) known_shape(input);
    infos.push_back(&input->info);
  }
  const Equation equation(node.attributes, infos);

  // For each input, the labels that the output or a later input still needs.
  std::vector<Labels> needed(infos.size(), equation.output);
  for (size_t i = infos.size() - 1; i > 0; --i) {
    needed[i - 1] = needed[i] + select(equation.inputs[i], needed[i], false);
  }

  Contraction contraction(graph);
  Operand result{};
  for (size_t i = 0; i < infos.size(); ++i) {
    Operand operand{node.inputs[i], equation.inputs[i]};
    contraction.take_diagonals(operand);
    result = i == 0 ? operand : contraction.multiply(result, operand, needed[i]);
  }
  contraction.sum_all_but(result, equation.output);
  contraction.arrange(result, equation.output);
  graph.replace(node.output(), result.value);
  return true;
}

constexpr std::array kOperators{
    Operator{{"Einsum", "equation"},
             1,
             Operator::kVariadic,
             all_numeric,
             einsum_shape,
             nullptr,
             Operator::kAnyRank,
             0,
             1,
             {},
             nullptr,
             expand_einsum},
};

}  // namespace

std::span<const Operator> einsum_operators() { return kOperators; }

}  // namespace twinfer::engine
