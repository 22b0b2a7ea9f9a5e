#include "engine/api/access.h"
#include "engine/core/comparison.h"
#include "engine/core/fingerprint.h"
#include "engine/core/strings.h"

namespace twinfer {

using engine::ApiAccess;

ElementType Tensor::type() const { return ApiAccess::unwrap(*this).type(); }
std::span<const std::int64_t> Tensor::shape() const { return ApiAccess::unwrap(*this).shape(); }
std::span<std::byte> Tensor::bytes() { return ApiAccess::unwrap(*this).bytes(); }
std::span<const std::byte> Tensor::bytes() const { return ApiAccess::unwrap(*this).bytes(); }

std::vector<std::string_view> Tensor::strings() const {
  if (type() != ElementType::string)
    engine::fail(ErrorCode::invalid_argument, {"the tensor holds ", type(), ", not strings"});
  const engine::Strings held(ApiAccess::unwrap(*this).view());
  std::vector<std::string_view> list(held.size());
  for (size_t i = 0; i < list.size(); ++i) list[i] = held[i];
  return list;
}

std::string fingerprint(const Tensor& tensor) {
  return engine::fingerprint({&ApiAccess::unwrap(tensor), 1});
}

std::string difference(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  return engine::difference(ApiAccess::unwrap(actual).view(), ApiAccess::unwrap(expected).view(),
                            tolerance.absolute, tolerance.relative);
}

}  // namespace twinfer
