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
        __builtin_memcpy(to + row * to_row_stride + column,
                         from + row * row_stride + column * column_stride, sizeof(Element));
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

/// Of at least four elements each, as a shuffle of two groups of channels has.
template <class V>
void interleave(const float* even, const float* odd, size_t count, float* to) {
  using Four = typename Lanes<float, 4>::Type;
  for (size_t next = 0; next < count; next += 4) {
    const size_t at = next + 4 <= count ? next : count - 4;
    Four a;
    Four b;
    __builtin_memcpy(&a, even + at, sizeof a);
    __builtin_memcpy(&b, odd + at, sizeof b);
    const Four both[] = {__builtin_shufflevector(a, b, 0, 4, 1, 5),
                         __builtin_shufflevector(a, b, 2, 6, 3, 7)};
    for (size_t i = 0; i < 2; ++i) __builtin_memcpy(to + 2 * at + 4 * i, &both[i], sizeof(Four));
  }
}

template <class V>
void copy_matrix(const float* from, size_t row_stride, size_t column_stride, size_t rows,
                 size_t columns, float* to, size_t to_row_stride) {
  if (column_stride == 1 && columns >= V::kLanes) {
    for (size_t row = 0; row < rows; ++row, from += row_stride, to += to_row_stride) {
      const size_t last = columns - V::kLanes;
      for (size_t at = 0; at < last; at += V::kLanes) V::store(to + at, V::load(from + at));
      V::store(to + last, V::load(from + last));
    }
  } else if (column_stride == 1 && columns >= 4) {
    for (size_t row = 0; row < rows; ++row) {
      for (size_t next = 0; next < columns; next += 4) {
        const size_t at = next + 4 <= columns ? next : columns - 4;
        __builtin_memcpy(to + row * to_row_stride + at, from + row * row_stride + at, 16);
      }
    }
  } else if (column_stride == 0 && columns >= 4) {
    for (size_t row = 0; row < rows; ++row) {
      // A splat is arithmetic, which could change the bits of what is no float.
      uint32_t word = 0;
      __builtin_memcpy(&word, from + row * row_stride, sizeof word);
      const auto x = __builtin_bit_cast(Float<V>, typename V::Bits{} + word);
      for_each_vector<V>(columns,
                         [&](const auto& part) { part.store(to + row * to_row_stride, x); });
    }
  } else if (row_stride == 1 && rows >= 4 && columns == 2 && to_row_stride == 2) {
    interleave<V>(from, from + column_stride, rows, to);
  } else if (row_stride == 1 && rows >= 4 && columns >= 4) {
    transpose_matrix<V>(from, column_stride, rows, columns, to, to_row_stride);
  } else {
    copy_elements<V>(from, row_stride, column_stride, rows, columns, to, to_row_stride);
  }
}

/// Four rounds of interleaving rows 8 apart transpose a square of 16.
template <class V>
void transpose_bytes(const uint8_t* from, size_t from_stride, uint8_t* to, size_t to_stride) {
  using Row = typename Lanes<uint8_t, 16>::Type;
  Row rows[2][16];
  for (size_t i = 0; i < 16; ++i)
    __builtin_memcpy(&rows[0][i], from + i * from_stride, sizeof(Row));
#pragma GCC unroll 1
  for (size_t round = 0; round < 4; ++round) {
    for (size_t i = 0; i < 8; ++i) {
      const Row a = rows[round % 2][i];
      const Row b = rows[round % 2][i + 8];
      rows[1 - round % 2][2 * i] =
          __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      rows[1 - round % 2][2 * i + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27,
                                                               12, 28, 13, 29, 14, 30, 15, 31);
    }
  }
  for (size_t i = 0; i < 16; ++i) __builtin_memcpy(to + i * to_stride, &rows[0][i], sizeof(Row));
}

template <class V>
void copy_byte_matrix(const uint8_t* from, size_t row_stride, size_t column_stride, size_t rows,
                      size_t columns, uint8_t* to, size_t to_row_stride) {
  if (columns < 16 || (column_stride > 1 && (row_stride != 1 || rows < 16)))
    return copy_elements<V>(from, row_stride, column_stride, rows, columns, to, to_row_stride);
  for (size_t below = 0; below < rows; below += column_stride > 1 ? 16 : 1) {
    for (size_t next = 0; next < columns; next += 16) {
      const size_t column = next + 16 <= columns ? next : columns - 16;
      if (column_stride > 1) {
        const size_t row = below + 16 <= rows ? below : rows - 16;
        transpose_bytes<V>(from + column * column_stride + row, column_stride,
                           to + row * to_row_stride + column, to_row_stride);
      } else if (column_stride == 1) {
        __builtin_memcpy(to + below * to_row_stride + column, from + below * row_stride + column,
                         16);
      } else {
        __builtin_memset(to + below * to_row_stride + column, from[below * row_stride], 16);
      }
    }
  }
}

}  // namespace twinfer::engine::kernels
