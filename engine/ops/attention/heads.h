// How the attention family divides its features among heads.
#pragma once

#include "engine/graph/attributes.h"
#include "engine/graph/dim.h"

namespace twinfer::engine {

/// Throws unless the attribute is there, and positive.
int64_t head_count(const Attributes& attributes, const char* name);

/// The features of each head. Throws if they do not divide evenly.
Dim head_size(const Dim& features, int64_t heads);

/// True of a cache of [batch, heads, tokens, features] that has no tokens. As in Concat, its other
/// sizes need not agree with anything: transformers.js gives 0 for each that the file leaves free.
inline bool is_blank_cache(const Dims& shape) { return shape[2].is(0); }

/// Throws unless each key head can serve the same number of query heads.
void require_even_groups(const Dim& query_heads, const Dim& key_heads);

}  // namespace twinfer::engine
