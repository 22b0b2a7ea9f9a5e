// TreeEnsemble, TreeEnsembleClassifier and TreeEnsembleRegressor, a row and a tree at a time.
#include <utility>

#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/ml/forest.h"

namespace twinfer::engine {
namespace {

void scores_shape(const Inference& node) {
  node.set_shape({rows_of(node), forest_targets(node.node)});
}

void classifier_shape(const Inference& node) {
  node.set_shape({rows_of(node)});
  node.set_shape({rows_of(node), forest_targets(node.node)}, 1);
}

void walk_trees(const Invocation& call) {
  const Forest forest(call.node, call.allocator);
  const size_t length = forest.row_length(call.inputs[0]);
  const Tensor compared =
      converted(call.allocator, call.inputs[0], arithmetic_type(call.inputs[0].type));
  const Tensor input = converted(call.allocator, compared.view(), ElementType::float64);
  std::vector<double> totals(forest.tally.width());
  for (size_t row = 0; std::cmp_less(row, call.output().shape[0]); ++row) {
    forest.tally.clear(totals);
    count_work(forest.roots.size());
    for (const Forest::Link root : forest.roots)
      forest.tally.count(forest.leaf_for(root, input.as<double>() + row * length), totals.data());
    forest.tally.finish(totals.data(), call, row);
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"ai.onnx.ml.TreeEnsemble",
      "aggregate_function leaf_targetids leaf_weights membership_values n_targets nodes_falseleafs "
      "nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true "
      "nodes_modes "
      "nodes_splits nodes_trueleafs nodes_truenodeids post_transform tree_roots"},
     1,
     1,
     all_floating,
     scores_shape,
     walk_trees,
     Operator::kAnyRank},
    with_expansion(
        {{"ai.onnx.ml.TreeEnsembleClassifier",
          "base_values base_values_as_tensor class_ids class_nodeids class_treeids class_weights "
          "class_weights_as_tensor classlabels_int64s classlabels_strings nodes_falsenodeids "
          "nodes_featureids nodes_hitrates nodes_hitrates_as_tensor "
          "nodes_missing_value_tracks_true "
          "nodes_modes nodes_nodeids nodes_treeids nodes_truenodeids nodes_values "
          "nodes_values_as_tensor post_transform"},
         1,
         1,
         gives_labels_and_floats,
         classifier_shape,
         walk_trees,
         Operator::kAnyRank | Operator::kRareValues,
         0,
         2},
        expand_string_labels),
    {{"ai.onnx.ml.TreeEnsembleRegressor",
      "aggregate_function base_values base_values_as_tensor n_targets nodes_falsenodeids "
      "nodes_featureids nodes_hitrates nodes_hitrates_as_tensor nodes_missing_value_tracks_true "
      "nodes_modes nodes_nodeids nodes_treeids nodes_truenodeids nodes_values "
      "nodes_values_as_tensor "
      "post_transform target_ids target_nodeids target_treeids target_weights "
      "target_weights_as_tensor"},
     1,
     1,
     gives_floats,
     scores_shape,
     walk_trees,
     Operator::kAnyRank},
});

}  // namespace

std::span<const Operator> tree_ensemble_operators() { return kOperators; }

}  // namespace twinfer::engine
