#include "engine/api/experimental/held_tensor.h"

#include "engine/api/access.h"
#include "engine/core/conversion.h"

namespace twinfer::experimental {

using engine::ApiAccess;

bool has_caches(const Session& session) {
  return ApiAccess::unwrap(session).graph->program().has_caches();
}

HeldTensor::HeldTensor(const Bindings& bindings, PlaceholderKey key) {
  const engine::PlaceholderBindings& inner = ApiAccess::unwrap(bindings);
  datum_ =
      std::make_shared<engine::Datum>(inner.datum(ApiAccess::index_of(key, *inner.signature())));
}

void HeldTensor::bind(Bindings& bindings, PlaceholderKey key) const {
  engine::PlaceholderBindings& inner = ApiAccess::unwrap(bindings);
  inner.set(ApiAccess::index_of(key, *inner.signature()), *datum_);
}

bool HeldTensor::is_cache() const {
  return !datum_->tensor && datum_->device && datum_->device->as_cache();
}

std::span<const std::int64_t> HeldTensor::shape() const { return datum_->view().shape; }

bool HeldTensor::follows(const HeldTensor& earlier) const {
  return is_cache() && earlier.is_cache() &&
         datum_->device->as_cache()->lineage.earlier.lock() == earlier.datum_->device;
}

HeldTensor::Growth HeldTensor::growth(const Runtime& runtime, bool from_earlier) const {
  const engine::TokenCache& cache = *datum_->device->as_cache();
  const size_t kept = from_earlier ? cache.lineage.count : 0;
  engine::Shape sizes = cache.shape;
  if (from_earlier) sizes[2] = static_cast<int64_t>(cache.lineage.added);
  const engine::Tensor added(*ApiAccess::unwrap(runtime)->allocator(), cache.type, sizes);
  cache.read_tokens(kept, static_cast<size_t>(sizes[2]), added.bytes());
  canonicalize_nans(added.view());
  return {from_earlier ? cache.lineage.first : 0, kept, ApiAccess::wrap(added)};
}

}  // namespace twinfer::experimental
