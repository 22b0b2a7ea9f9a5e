// Rotary embeddings, and the recurrence of linear attention.
#pragma once

#include "engine/backends/cpu/kernels/decoder_kernel_table.h"
#include "engine/backends/cpu/kernels/vector.h"

namespace twinfer::engine::kernels {

template <class V>
void rotate(const Rotation& arguments, const float* in, size_t features, float* out) {
  const Rotation r = arguments;
  if (r.is_interleaved) {
    for (size_t i = 0; i < r.pairs; ++i) {
      out[2 * i] = in[2 * i] * r.cosines[i] - in[2 * i + 1] * r.sines[i];
      out[2 * i + 1] = in[2 * i] * r.sines[i] + in[2 * i + 1] * r.cosines[i];
    }
  } else {
    for_each_vector<V>(r.pairs, [&](const auto& part) {
      const Float<V> real = part.load(in);
      const Float<V> imaginary = part.load(in + r.pairs);
      part.store(out, real * part.load(r.cosines) - imaginary * part.load(r.sines));
      part.store(out + r.pairs, real * part.load(r.sines) + imaginary * part.load(r.cosines));
    });
  }
  for_each_vector<V>(
      features, [&](const auto& part) { part.store(out, part.load(in)); }, 2 * r.pairs);
}

/// The columns of a state do not meet, so several vectors of them hide the latency of a sum.
template <class V, size_t kVectors, class Part>
[[gnu::flatten]] void update_columns(const StateUpdate& arguments, const Part& part) {
  const StateUpdate u = arguments;
  Float<V> news[kVectors] = {};
  for (size_t row = 0; row < u.depth && u.beta; ++row) {
    const Float<V> decay = V::splat(u.decay.data[row * u.decay.step]);
    for (size_t v = 0; v < kVectors; ++v)
      news[v] += part.load(u.state + row * u.width + v * V::kLanes) * decay * u.key[row];
  }
  for (size_t v = 0; v < kVectors; ++v) {
    const Float<V> value = part.load(u.value + v * V::kLanes);
    news[v] = u.beta ? (value - news[v]) * *u.beta : value;
  }
  for (size_t query = 0; query < u.query_count; ++query) {
    Float<V> sums[kVectors] = {};
    for (size_t row = 0; row < u.depth; ++row) {
      const Float<V> decay = V::splat(u.decay.data[row * u.decay.step]);
      const Float<V> key = V::splat(u.key[row]);
      const Float<V> weight = V::splat(u.queries[query * u.depth + row]);
      for (size_t v = 0; v < kVectors; ++v) {
        float* const at = u.state + row * u.width + v * V::kLanes;
        Float<V> x = part.load(at);
        if (query == 0) part.store(at, x = x * decay + key * news[v]);
        sums[v] += x * weight;
      }
    }
    for (size_t v = 0; v < kVectors; ++v)
      part.store(u.out + query * u.width + v * V::kLanes, sums[v] * u.scale);
  }
}

template <class V>
void update_state(const StateUpdate& update) {
  constexpr size_t kAtOnce = 4;
  size_t at = 0;
  for (; at + kAtOnce * V::kLanes <= update.width; at += kAtOnce * V::kLanes)
    update_columns<V, kAtOnce>(update, Whole<V>{at});
  for (; at < update.width; at += V::kLanes)
    update_columns<V, 1>(update, AnyPart<V>{at, update.width - at});
}

}  // namespace twinfer::engine::kernels
