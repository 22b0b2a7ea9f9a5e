// Copies and transposes of matrices. They leave every bit as it is.
#pragma once

#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine::kernels {

/// Four runs of four elements, each of which becomes a column.
template <class V>
[[gnu::always_inline]] inline void transpose_square(const float* from, size_t from_stride,
                                                    float* to, size_t to_stride) {
  using Four = typename Lanes<float, 4>::Type;
  Four in[4];
  for (size_t i = 0; i < 4; ++i) __builtin_memcpy(&in[i], from + i * from_stride, sizeof(Four));
  const Four low[] = {__builtin_shufflevector(in[0], in[1], 0, 4, 1, 5),
                      __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5)};
  const Four high[] = {__builtin_shufflevector(in[0], in[1], 2, 6, 3, 7),
                       __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7)};
  const Four out[] = {__builtin_shufflevector(low[0], low[1], 0, 1, 4, 5),
                      __builtin_shufflevector(low[0], low[1], 2, 3, 6, 7),
                      __builtin_shufflevector(high[0], high[1], 0, 1, 4, 5),
                      __builtin_shufflevector(high[0], high[1], 2, 3, 6, 7)};
  for (size_t i = 0; i < 4; ++i) __builtin_memcpy(to + i * to_stride, &out[i], sizeof(Four));
}

/// A band of rows at a time, so that both sides use whole cache lines.
template <class V, class Element>
void copy_elements(const Element* from, size_t row_stride, size_t column_stride, size_t rows,
                   size_t columns, Element* to, size_t to_row_stride) {
  const size_t band = columns < 8 ? 256 : 64 / sizeof(Element);
  for (size_t top = 0; top < rows; top += band) {
    const size_t bottom = top + band < rows ? top + band : rows;
    for (size_t column = 0; column < columns; ++column) {
#pragma GCC unroll 4
      for (size_t row = top; row < bottom; ++row) {
        to[row * to_row_stride + column] = from[row * row_stride + column * column_stride];
      }
    }
  }
}

template <class V>
void transpose_matrix(const float* from, size_t column_stride, size_t rows, size_t columns,
                      float* to, size_t to_row_stride) {
  constexpr size_t kBand = 16;
  for (size_t top = 0; top < rows; top += kBand) {
    const size_t bottom = top + kBand < rows ? top + kBand : rows;
    for (size_t next = 0; next < columns; next += 4) {
      // The last squares may overlap those before them.
      const size_t column = next + 4 <= columns ? next : columns - 4;
      for (size_t below = top; below < bottom; below += 4) {
        const size_t row = below + 4 <= rows ? below : rows - 4;
        transpose_square<V>(from + column * column_stride + row, column_stride,
                            to + row * to_row_stride + column, to_row_stride);
      }
    }
  }
}

template <class V>
void copy_matrix(const float* from, size_t row_stride, size_t column_stride, size_t rows,
                 size_t columns, float* to, size_t to_row_stride) {
  if (column_stride == 1 && columns >= 4) {
    for (size_t row = 0; row < rows; ++row) {
      for_each_vector<V>(columns, [&](const auto& part) {
        part.store(to + row * to_row_stride, part.load(from + row * row_stride));
      });
    }
  } else if (row_stride == 1 && rows >= 4 && columns >= 4) {
    transpose_matrix<V>(from, column_stride, rows, columns, to, to_row_stride);
  } else {
    copy_elements<V>(from, row_stride, column_stride, rows, columns, to, to_row_stride);
  }
}

}  // namespace twinfer::engine::kernels
