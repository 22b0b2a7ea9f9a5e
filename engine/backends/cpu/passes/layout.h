// A value's layout: it is the transpose of a tensor that holds its elements in another order.
#pragma once

#include "engine/passes/matching.h"

namespace twinfer::engine {

/// A value is `transpose(source, order)`.
struct ValueLayout {
  /// Absent unless a Transpose makes it.
  static std::optional<ValueLayout> of(const Value* value);

  [[nodiscard]] bool has_channels_last() const;

  Value* source;
  Permutation order;
  /// True if a layer wants the source as it is, and false if the file asks for the transpose.
  bool is_ours;
};

/// `value`, broadcast to the layout's rank, as such a layout's source.
Value* in_layout(Rewriter& rewriter, Value* value, const Permutation& order);

/// A node that gives the value of a layout.
Value* emit_transpose(Rewriter& rewriter, const ValueLayout& layout);
/// Makes the current node that.
void redefine_as_transpose(Rewriter& rewriter, const Node& node, const ValueLayout& layout);

/// The layout of a node's output, where it only reshapes a value of this layout. If the reshape
/// joins axes that are apart in the source, those must first be moved together: that is done only
/// if it `may_move`. Absent if it is not done, or if the sizes cannot be followed.
std::optional<ValueLayout> reshaped_layout(Rewriter& rewriter, const Node& node,
                                           const ValueLayout& layout, bool may_move);

}  // namespace twinfer::engine
