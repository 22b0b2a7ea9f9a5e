// The 8-bit matrix product under dense layers and convolution: packing, blocks and threads.
#pragma once

#include "engine/backends/cpu/cpu.h"

namespace twinfer::engine {

/// Weights of [depth, columns], as int8 or uint8.
struct ByteMatrix {
  const uint8_t* data;
  ElementType type;
  size_t depth;
  size_t columns;
  size_t depth_stride;
  size_t column_stride;
};

uint64_t packed_size(const IntegerProducts& products, size_t depth, size_t columns);

/// Packs the weights as signed bytes. `zero_points` are changed to suit, and `column_sums` get the
/// sum of each column's weights less their zero point.
void pack(const Cpu& cpu, const IntegerProducts& products, const ByteMatrix& matrix, int8_t* to,
          int32_t* zero_points, int32_t* column_sums);

/// What a table that saturates cannot take in one step. Where two neighbouring weights could
/// overflow 16 bits, their step is packed at half size, and the other half is a step of its own.
struct ExtraSteps {
  Tensor weights;
  Tensor offsets;  // Of each step's inputs in a row.
  Tensor ends;     // For each panel of each matrix, after a first 0.
};

/// Halves the steps that need it, in `count` packed matrices. Absent, with the weights spoilt, if
/// they are so many that the exact table would be faster.
std::optional<ExtraSteps> split_steps(Allocator& allocator, const IntegerProducts& products,
                                      size_t depth, size_t columns, size_t count, int8_t* packed);

/// `(rows - zero_point) x (weights - weight_zero_points) + bias`, exactly, modulo 2^32. Each row is
/// `taps` runs of `tap_depth` bytes. A whole vector can be read from any column of each list on.
struct IntegerGemm {
  const IntegerProducts* products = nullptr;
  size_t rows = 0;
  size_t taps = 1;
  size_t tap_depth = 0;
  ElementType input_type = ElementType::uint8;
  int32_t zero_point = 0;
  const uint8_t* readable_end = nullptr;
  const int8_t* weights = nullptr;  // Packed.
  size_t columns = 0;
  const int32_t* weight_zero_points = nullptr;  // Null if, once packed, all are zero.
  const int32_t* column_sums = nullptr;
  const int32_t* bias = nullptr;
  const ExtraSteps* extra = nullptr;
  size_t matrix = 0;  // Among those that `extra` serves.
};

/// The int32 sums of one block of the output. The callback that gets them may overwrite them.
struct Sums {
  void* data;
  bool are_floats;
  size_t stride;
  size_t first_row;
  size_t rows;
  size_t first_column;
  size_t columns;
};

using TakeSums = FunctionRef<void(const Sums&)>;
/// Writes a pointer for each tap of each row from `first` on, and null for padding.
using LocateByteRows = FunctionRef<void(size_t first, size_t count, const uint8_t** pointers)>;

/// Working space for each of a Cpu's threads.
struct IntegerScratch {
  IntegerScratch(const Cpu& cpu, const IntegerProducts& products, size_t taps, size_t tap_depth,
                 size_t columns, Scratch& scratch);

  size_t row_bytes;
  size_t packed_bytes;
  int32_t* initial;
  const uint8_t** pointers;
  uint8_t* packed_rows;
  int32_t* sums;
};

void multiply(const Cpu& cpu, const IntegerGemm& gemm, LocateByteRows locate, TakeSums take,
              const IntegerScratch& scratch);
/// For rows that follow one another.
void multiply(const Cpu& cpu, const IntegerGemm& gemm, const uint8_t* rows, TakeSums take,
              const IntegerScratch& scratch);

/// Copies int32 sums to their place in a matrix.
void copy_sums(const Sums& sums, int32_t* out, size_t out_stride);

}  // namespace twinfer::engine
