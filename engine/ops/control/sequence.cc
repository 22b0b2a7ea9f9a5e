// Sequences: lists of tensors of one type.
#include "engine/ops/catalog.h"
#include "engine/ops/control/stack.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

/// Only the first input may be a sequence.
template <bool kTakesSequence, bool kGivesSequence>
void sequence_type(const Inference& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const bool wants_sequence = kTakesSequence && i == 0;
    if (node.has(i) &&
        (node.inputs[i]->is_optional || node.inputs[i]->is_sequence() != wants_sequence)) {
      reject({"input ", i, " must be a ", wants_sequence ? "sequence" : "tensor"});
    }
  }
  like_first(node);
  node.outputs[0].kind = kGivesSequence ? ValueKind::sequence : ValueKind::tensor;
}

/// Of an operator that joins a sequence's tensors, or else makes them from one.
template <bool kJoins>
void regrouping_type(const Inference& node) {
  refuse_strings(node.type(0));
  sequence_type<kJoins, !kJoins>(node);
}

/// A position that may count from the end. It is at most `last`.
size_t position_of(const Production& call, size_t input, int64_t last) {
  const TensorView given = call.input(input);
  if (given && (!is_index(given.type) || given.size() != 1)) {
    reject({"the position must be one integer, not ", given.type, " ", given.shape});
  }
  const int64_t length = std::ssize(call.inputs[0].sequence.tensors());
  const int64_t position = given ? element_at<int64_t>(given, 0) : last;
  if (position < -length || position > last || last < 0) {
    reject({"position ", position, " is out of range for a sequence of ", length});
  }
  return static_cast<size_t>(position < 0 ? position + length : position);
}

void empty_type(const Inference& node) {
  node.outputs[0].type = element_type_numbered(node.attributes.integer("dtype", 1));
  node.outputs[0].kind = ValueKind::sequence;
}

void construct_type(const Inference& node) {
  all_alike(node);
  sequence_type<false, true>(node);
}

void construct(const Production& call) {
  Sequence& result = call.outputs[0].sequence = Sequence(call.allocator);
  for (const Datum& input : call.inputs) result.append(input.tensor);
}

void insert_type(const Inference& node) {
  all_alike({node.node, node.attributes, node.inputs.first(2), node.outputs});
  sequence_type<true, true>(node);
}

/// The input sequence, with `removed` tensors from position `at` on replaced by `added`, if any.
void splice(const Production& call, size_t at, size_t removed, const Tensor& added) {
  const Sequence& old = call.inputs[0].sequence;
  Sequence& result = call.outputs[0].sequence = old;
  result.truncate(at);
  if (added) result.append(added);
  for (const Tensor& later : old.tensors().subspan(at + removed)) result.append(later);
}

void insert(const Production& call) {
  const int64_t count = std::ssize(call.inputs[0].sequence.tensors());
  splice(call, position_of(call, 2, count), 0, call.inputs[1].tensor);
}

void erase(const Production& call) {
  splice(call, position_of(call, 1, std::ssize(call.inputs[0].sequence.tensors()) - 1), 1, {});
}

void element(const Production& call) {
  const std::span<const Tensor> tensors = call.inputs[0].sequence.tensors();
  call.outputs[0] = tensors[position_of(call, 1, std::ssize(tensors) - 1)];
}

void length_type(const Inference& node) {
  sequence_type<true, false>(node);
  node.outputs[0] = TensorInfo(ElementType::int64, {});
}

void length(const Production& call) {
  *call.create_output(0, {}).as<int64_t>() = std::ssize(call.inputs[0].sequence.tensors());
}

void concat(const Production& call) {
  const std::span<const Tensor> tensors = call.inputs[0].sequence.tensors();
  if (tensors.empty()) reject({"the sequence is empty"});
  call.outputs[0] = join(call.allocator, tensors, call.attributes.integer("axis"),
                         call.attributes.flag("new_axis"));
}

void split(const Production& call) {
  const TensorView whole = call.input(0);
  const TensorView sizes = call.input(1);
  const size_t axis = resolve_axis(call.attributes.integer("axis", 0), whole.shape.size());
  const int64_t total = whole.shape[axis];
  const bool is_listed = sizes && !sizes.shape.empty();
  const bool keeps_axis = sizes || call.attributes.flag("keepdims", true);

  if (!sizes) Sequence::require_length(static_cast<uint64_t>(total));
  Sequence& parts = call.outputs[0].sequence = Sequence(call.allocator);
  int64_t first = 0;
  for (size_t i = 0; is_listed ? i < sizes.size() : first < total; ++i) {
    int64_t size = sizes ? element_at<int64_t>(sizes, is_listed ? i : 0) : 1;
    if (!is_listed) size = std::min(size, total - first);
    if (size < (is_listed ? 0 : 1) || size > total - first) {
      reject({"a part of ", size, " does not fit a dimension of ", total});
    }
    parts.append(part_of(call.allocator, whole, axis, first,
                         keeps_axis ? std::optional(size) : std::nullopt));
    first += size;
  }
  if (first != total) reject({"its parts add up to ", first, ", not ", total});
}

constexpr Operator sequence(OperatorNames name, size_t min_inputs, size_t max_inputs,
                            void (*type_rule)(const Inference&),
                            void (*produce)(const Production&)) {
  return {name, min_inputs, max_inputs, type_rule, no_shape, nullptr, Operator::kContainers,
          0,    1,          {},         produce};
}

constexpr std::array kOperators{
    sequence({"SequenceEmpty", "dtype"}, 0, 0, empty_type, construct),
    sequence("SequenceConstruct", 1, Operator::kVariadic, construct_type, construct),
    sequence("SequenceInsert", 2, 3, insert_type, insert),
    sequence("SequenceErase", 1, 2, sequence_type<true, true>, erase),
    sequence("SequenceAt", 2, 2, sequence_type<true, false>, element),
    sequence("SequenceLength", 1, 1, length_type, length),
    sequence({"ConcatFromSequence", "axis new_axis"}, 1, 1, regrouping_type<true>, concat),
    sequence({"SplitToSequence", "axis keepdims"}, 1, 2, regrouping_type<false>, split),
};

}  // namespace

std::span<const Operator> sequence_operators() { return kOperators; }

}  // namespace twinfer::engine
