#pragma once

#include "engine/backends/cpu/attention/attention_job.h"
#include "engine/core/strided_walk.h"
#include "engine/ops/fused.h"

namespace twinfer::engine {

/// The attributes of a FusedAttention or a CachedAttention.
struct AttentionForm {
  explicit AttentionForm(const Attributes& attributes);

  float scale;
  float softcap;
  bool zeroes_nans;
  Permutation output_order;  // From the output back to the formula's result.
  std::array<Permutation, attention::kInputCount> orders;
};

/// Its tensors in one run, which are read in place.
class AttentionOperands {
 public:
  AttentionOperands(const AttentionForm& form, const Operands& operands);

  [[nodiscard]] AttentionShape shape() const;
  /// Where a head's matrix starts in each of the first four inputs.
  [[nodiscard]] StridedWalk::Offsets offsets_of(size_t head) const;
  [[nodiscard]] HeadMemory memory_of(size_t head) const;
  void locate(size_t head, size_t first_query, std::span<QueryRow> rows) const;

 private:
  /// A tensor as a batch of matrices. Axes of size 1 have a stride of 0, to broadcast.
  struct Matrices {
    Matrices(const TensorView& tensor, const Permutation& order);
    [[nodiscard]] MatrixView at(ptrdiff_t offset) const;

    float* data;
    Shape batch;
    Strides batch_strides;
    MatrixView matrix{};
  };

  Matrices query_;
  Matrices key_;
  Matrices value_;
  Matrices mask_;
  Matrices first_key_;
  Matrices end_key_;
  Matrices output_;
  float* weights_;
  StridedWalk floats_;
  StridedWalk others_;
};

}  // namespace twinfer::engine
