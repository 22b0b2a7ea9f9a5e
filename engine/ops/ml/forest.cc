#include "engine/ops/ml/forest.h"

#include <cmath>

#include <utility>

#include "engine/core/time_limit.h"

namespace twinfer::engine {

class ForestReader {
 public:
  ForestReader(const Node& node, Forest& forest)
      : node_(node), attributes_(node.attributes), forest_(forest), tally_(forest.tally) {}

  void read() {
    const bool is_classifier = shown_name(*node_.op) == "ai.onnx.ml.TreeEnsembleClassifier";
    tally_.targets_ = static_cast<size_t>(forest_targets(node_));
    tally_.transform_ = post_transform_of(attributes_);
    nodes_ = attributes_.integers("nodes_featureids").size();
    // About what a node and a vote take, here and in a layer.
    constexpr size_t kBytesEach = 128;
    forest_.counted.add(kBytesEach * nodes_);
    features_ = list("nodes_featureids", nodes_);
    true_ids_ = list("nodes_truenodeids", nodes_);
    false_ids_ = list("nodes_falsenodeids", nodes_);
    const char* const missing = "nodes_missing_value_tracks_true";
    if (!attributes_.integers(missing).empty()) takes_missing_ = list(missing, nodes_);

    if (shown_name(*node_.op) == "ai.onnx.ml.TreeEnsemble") {
      read_branches_and_leaves();
    } else {
      read_numbered_nodes(is_classifier ? "class" : "target");
    }
    measure_depths(parents_first());
    tally_.trees_ = forest_.roots.size();
    if (is_classifier) read_classes();
    const size_t bases = tally_.base_values_.size();
    if (bases != 0 && bases != tally_.targets_)
      reject({"it has ", bases, " base values for ", tally_.targets_, " targets"});
    tally_.base_values_.resize(tally_.targets_);
  }

 private:
  using Link = Forest::Link;
  using Test = Forest::Test;
  /// A tree's number and a node's, and the place of that pair in its list.
  using Entry = std::pair<std::pair<int64_t, int64_t>, uint32_t>;

  static void require_length(std::string_view name, size_t length, size_t wanted) {
    if (length != wanted) reject({name, " has ", length, " entries, but needs ", wanted});
    if (length > INT32_MAX / 4) fail(ErrorCode::limit_exceeded, {name, " is too long"});
  }
  [[nodiscard]] ShapeView list(std::string_view name, size_t length) const {
    require_length(name, attributes_.integers(name).size(), length);
    return attributes_.integers(name);
  }
  /// From a list of floats, or a tensor under that name or beside it.
  [[nodiscard]] std::vector<double> numbers(const std::string& name) const {
    const Attribute* own = attributes_.find(name);
    const Tensor tensor =
        own && own->tensor ? own->tensor : attributes_.tensor(name + "_as_tensor");
    if (!tensor || tensor.size() == 0) {
      const std::span<const float> reals =
          own && own->tensor ? std::span<const float>() : attributes_.reals(name);
      return {reals.begin(), reals.end()};
    }
    forest_.counted.add(tensor.size() * sizeof(double));
    std::vector<double> result(tensor.size());
    read_elements(tensor.view(), 0, 1, result.size(), result.data());
    return result;
  }
  [[nodiscard]] std::vector<double> numbers(const std::string& name, size_t length) const {
    std::vector<double> result = numbers(name);
    require_length(name, result.size(), length);
    return result;
  }
  static uint32_t checked(int64_t index, size_t count, const char* what) {
    if (index < 0 || std::cmp_greater_equal(index, count))
      reject({what, " ", index, " is out of range"});
    return static_cast<uint32_t>(index);
  }

  void add_branch(size_t node, Test test, std::span<const double> operands, Link if_true,
                  Link if_false) {
    const uint32_t feature = checked(features_[node], INT32_MAX, "feature");
    forest_.features = std::max<size_t>(forest_.features, feature + 1);
    const auto first = static_cast<uint32_t>(forest_.numbers.size());
    forest_.numbers.insert(forest_.numbers.end(), operands.begin(), operands.end());
    forest_.branches.push_back({feature, test, !takes_missing_.empty() && takes_missing_[node] != 0,
                                first, static_cast<uint32_t>(forest_.numbers.size()), if_true,
                                if_false});
  }

  /// TreeEnsemble lists its branches and its leaves apart, and links them by position.
  void read_branches_and_leaves() {
    tally_.aggregate_ = static_cast<Tally::Aggregate>(
        checked(attributes_.integer("aggregate_function", 1), 4, "aggregate_function"));
    const std::vector<double> weights = numbers("leaf_weights");
    const ShapeView targets = list("leaf_targetids", weights.size());
    for (size_t i = 0; i < weights.size(); ++i)
      tally_.votes_.push_back({checked(targets[i], tally_.targets_, "target"), true, weights[i]});

    const std::vector<double> tests = numbers("nodes_modes", nodes_);
    const std::vector<double> splits = numbers("nodes_splits", nodes_);
    const std::vector<double> members = numbers("membership_values");
    const ShapeView true_leaves = list("nodes_trueleafs", nodes_);
    const ShapeView false_leaves = list("nodes_falseleafs", nodes_);
    const auto link = [&](int64_t is_leaf, int64_t index) {
      return Link{is_leaf != 0, checked(index, is_leaf != 0 ? weights.size() : nodes_, "child")};
    };
    auto next_set = members.begin();
    for (size_t i = 0; i < nodes_; ++i) {
      if (!(tests[i] >= 0 && tests[i] <= 6)) reject({"node ", i, " has an unknown mode"});
      const auto test = static_cast<Test>(static_cast<int>(tests[i]));
      std::span<const double> operands(&splits[i], 1);
      if (test == Test::member) {
        if (next_set == members.end()) reject({"membership_values has too few sets"});
        const auto end = std::find_if(next_set, members.end(), [](double x) { return x != x; });
        operands = {next_set, end};
        next_set = end == members.end() ? end : end + 1;
      }
      add_branch(i, test, operands, link(true_leaves[i], true_ids_[i]),
                 link(false_leaves[i], false_ids_[i]));
    }
    for (const int64_t root : attributes_.integers("tree_roots"))
      forest_.roots.push_back(link(0, root));
  }

  static std::vector<Entry> sorted_entries(ShapeView trees, ShapeView ids) {
    std::vector<Entry> entries(trees.size());
    for (size_t i = 0; i < entries.size(); ++i)
      entries[i] = {{trees[i], ids[i]}, static_cast<uint32_t>(i)};
    if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
    return entries;
  }

  /// The older two have one list of nodes, and name each by its tree's number and its own.
  void read_numbered_nodes(const std::string& vote) {
    tally_.aggregate_ = std::array{Tally::Aggregate::sum, Tally::Aggregate::average,
                                   Tally::Aggregate::min, Tally::Aggregate::max}[attributes_.choice(
        "aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"})];
    tally_.base_values_ = numbers("base_values");
    const ShapeView trees = list("nodes_treeids", nodes_);
    const ShapeView ids = list("nodes_nodeids", nodes_);
    const std::span<const std::string> modes = attributes_.texts("nodes_modes");
    require_length("nodes_modes", modes.size(), nodes_);
    const std::vector<double> thresholds = numbers("nodes_values", nodes_);
    const std::vector<double> weights = numbers(vote + "_weights");
    forest_.counted.add(weights.size() * (sizeof(Entry) + 2 * sizeof(Tally::Vote)));
    const ShapeView targets = list(vote + "_ids", weights.size());
    const std::vector<Entry> votes = sorted_entries(list(vote + "_treeids", weights.size()),
                                                    list(vote + "_nodeids", weights.size()));
    const std::vector<Entry> nodes = sorted_entries(trees, ids);
    if (std::ranges::adjacent_find(nodes, {}, &Entry::first) != nodes.end())
      reject({"two nodes of a tree have the same number"});

    std::vector<Link> links(nodes_);
    for (uint32_t i = 0, branches = 0; i < nodes_; ++i) {
      count_work(64);
      const bool is_leaf = modes[i] == "LEAF";
      links[i] = {is_leaf, is_leaf ? static_cast<uint32_t>(tally_.votes_.size()) : branches++};
      if (!is_leaf) continue;
      for (const auto& [key, at] :
           std::ranges::equal_range(votes, std::pair(trees[i], ids[i]), {}, &Entry::first)) {
        const uint32_t target = checked(targets[at], tally_.targets_, "target");
        if (weights[at] != 0 || !tally_.only_adds())
          tally_.votes_.push_back({target, false, weights[at]});
      }
      if (tally_.votes_.size() == links[i].index)
        tally_.votes_.push_back({static_cast<uint32_t>(tally_.targets_), false, 0});
      tally_.votes_.back().is_last = true;
    }

    constexpr std::array<std::string_view, 6> kModes{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                     "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
    for (size_t i = 0; i < nodes_; ++i) {
      if (i == 0 || trees[i] != trees[i - 1]) forest_.roots.push_back(links[i]);
      if (links[i].is_leaf) continue;
      const auto child = [&](int64_t id) {
        const auto found =
            std::ranges::lower_bound(nodes, std::pair(trees[i], id), {}, &Entry::first);
        if (found == nodes.end() || found->first != std::pair(trees[i], id))
          reject({"tree ", trees[i], " has no node ", id});
        return links[found->second];
      };
      const auto mode = std::ranges::find(kModes, modes[i]);
      if (mode == kModes.end()) reject({"there is no mode ", Quoted{modes[i]}});
      add_branch(i, static_cast<Test>(mode - kModes.begin()), {&thresholds[i], 1},
                 child(true_ids_[i]), child(false_ids_[i]));
    }
    const auto has_same_tree = [](const Entry& a, const Entry& b) {
      return a.first.first == b.first.first;
    };
    size_t distinct = 0;
    for (size_t i = 0; i < nodes.size(); ++i)
      distinct += i == 0 || !has_same_tree(nodes[i - 1], nodes[i]) ? 1 : 0;
    if (distinct != forest_.roots.size())
      reject({"the nodes of each tree must be listed together"});
  }

  /// The branches, each before its children. Throws if there is no such order.
  [[nodiscard]] std::vector<uint32_t> parents_first() const {
    const std::vector<Forest::Branch>& branches = forest_.branches;
    std::vector<uint32_t> parents(branches.size());
    for (const Forest::Branch& branch : branches) {
      for (const Link child : {branch.if_true, branch.if_false}) {
        if (!child.is_leaf) ++parents[child.index];
      }
    }
    std::vector<uint32_t> freed;
    for (uint32_t i = 0; i < branches.size(); ++i) {
      if (parents[i] == 0) freed.push_back(i);
    }
    for (size_t i = 0; i < freed.size(); ++i) {
      for (const Link child : {branches[freed[i]].if_true, branches[freed[i]].if_false}) {
        if (!child.is_leaf && --parents[child.index] == 0) freed.push_back(child.index);
      }
    }
    if (freed.size() != branches.size()) reject({"a tree has a cycle"});
    return freed;
  }

  void measure_depths(const std::vector<uint32_t>& order) {
    std::vector<uint32_t> depths(order.size());
    const auto depth_of = [&](Link link) { return link.is_leaf ? 0 : depths[link.index]; };
    for (size_t i = order.size(); i-- > 0;) {
      const Forest::Branch& branch = forest_.branches[order[i]];
      depths[order[i]] = std::max<uint32_t>(branch.end_number - branch.first_number, 1) +
                         std::max(depth_of(branch.if_true), depth_of(branch.if_false));
    }
    for (const Link root : forest_.roots) forest_.depths.push_back(depth_of(root));
  }

  void read_classes() {
    const std::span<const int64_t> labels = integer_labels(attributes_);
    tally_.labels_.assign(labels.begin(), labels.end());
    const ShapeView voted = attributes_.integers("class_ids");
    if (labels.size() != 2 || voted.empty() ||
        std::ranges::count(voted, voted[0]) != std::ssize(voted))
      return;
    tally_.shared_target_ = checked(voted[0], 2, "class");
    tally_.is_probability_ =
        tally_.transform_ == PostTransform::none &&
        std::ranges::all_of(tally_.votes_, [](const auto& each) { return each.weight >= 0; });
    if (tally_.base_values_.size() == 1) tally_.base_values_.push_back(tally_.base_values_.front());
  }

  const Node& node_;
  const Attributes& attributes_;
  Forest& forest_;
  Tally& tally_;
  size_t nodes_ = 0;
  ShapeView features_;
  ShapeView true_ids_;
  ShapeView false_ids_;
  ShapeView takes_missing_;
};

bool is_tree_ensemble(const Node& node) {
  return node.op->name.starts_with("ai.onnx.ml.TreeEnsemble");
}

int64_t forest_targets(const Node& node) {
  constexpr int64_t kMostTargets = int64_t{1} << 20;
  const Attributes& attributes = node.attributes;
  const int64_t count = shown_name(*node.op) == "ai.onnx.ml.TreeEnsembleClassifier"
                            ? std::max(std::ssize(attributes.integers("classlabels_int64s")),
                                       std::ssize(attributes.texts("classlabels_strings")))
                            : attributes.integer("n_targets", 1);
  if (count < 1) reject({"it has no targets or classes"});
  if (count > kMostTargets)
    fail(ErrorCode::limit_exceeded, {"it may have at most ", kMostTargets, " targets or classes"});
  return count;
}

Forest::Forest(const Node& node, Allocator& allocator) : counted(allocator) {
  ForestReader(node, *this).read();
}

size_t Forest::row_length(const TensorView& input) const {
  const auto length = static_cast<size_t>(input.shape.back());
  if (length < features) reject({"its trees test ", features, " features, but a row has ", length});
  return length;
}

uint32_t Forest::leaf_for(Link root, const double* row) const {
  Link at = root;
  while (!at.is_leaf) {
    const Branch& branch = branches[at.index];
    const double x = row[branch.feature];
    const auto passes_with = [&](double y) {
      return std::array{x <= y, x<y, x >= y, x> y, x == y, x != y,
                        x == y}[static_cast<size_t>(branch.test)];
    };
    count_work(1 + branch.end_number - branch.first_number);
    const bool passes = (branch.takes_missing && x != x) ||
                        std::any_of(numbers.data() + branch.first_number,
                                    numbers.data() + branch.end_number, passes_with);
    at = passes ? branch.if_true : branch.if_false;
  }
  return at.index;
}

// Until it has a vote, an extreme is NaN.
void Tally::clear(std::span<double> totals) const {
  std::ranges::fill(totals, only_adds() ? 0 : NAN);
}

void Tally::count_extremes(const Vote* vote, double* totals) const {
  do {
    double& total = totals[vote->target];
    if (!(aggregate_ == Aggregate::min ? total <= vote->weight : total >= vote->weight))
      total = vote->weight;
  } while (!vote++->is_last);
}

void Tally::finish(double* totals, const Operands& operands, size_t row) const {
  const std::span scores(totals, targets_);
  for (size_t i = 0; i < targets_; ++i) {
    if (!only_adds() && std::isnan(scores[i])) scores[i] = 0;
    if (aggregate_ == Aggregate::average && trees_ > 0) scores[i] /= static_cast<double>(trees_);
    scores[i] += base_values_[i];
  }
  if (!labels_.empty()) {
    if (shared_target_) {
      scores[1] = scores[*shared_target_];
      scores[0] =
          is_probability_ ? 1 - static_cast<double>(static_cast<float>(scores[1])) : -scores[1];
    }
    // In float32, since the weights' own rounding must not break a tie.
    const auto best =
        std::ranges::max_element(scores, {}, [](double x) { return static_cast<float>(x); });
    operands.output().as<int64_t>()[row] = labels_[static_cast<size_t>(best - scores.begin())];
    if (operands.outputs.size() == 1) return;
  }
  transform_scores(transform_, scores);
  write_elements(totals, targets_, operands.outputs.back(), row * targets_);
}

}  // namespace twinfer::engine
