#include "engine/api/access.h"
#include "engine/core/comparison.h"
#include "engine/core/fingerprint.h"

namespace twinfer {

using engine::ApiAccess;

ElementType Tensor::type() const { return ApiAccess::unwrap(*this).type(); }
std::span<const std::int64_t> Tensor::shape() const { return ApiAccess::unwrap(*this).shape(); }
std::span<std::byte> Tensor::bytes() { return ApiAccess::unwrap(*this).bytes(); }
std::span<const std::byte> Tensor::bytes() const { return ApiAccess::unwrap(*this).bytes(); }

std::string fingerprint(const Tensor& tensor) {
  return engine::fingerprint({&ApiAccess::unwrap(tensor), 1});
}

std::string difference(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  return engine::difference(ApiAccess::unwrap(actual).view(), ApiAccess::unwrap(expected).view(),
                            tolerance.absolute, tolerance.relative);
}

}  // namespace twinfer
