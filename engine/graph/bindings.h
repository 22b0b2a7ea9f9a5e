#pragma once

#include <memory>
#include <vector>

#include "engine/graph/placeholder.h"

namespace twinfer::engine {

/// The tensors bound to one graph's placeholders. Every run takes one of these.
class PlaceholderBindings {
 public:
  explicit PlaceholderBindings(std::shared_ptr<const Signature> signature);

  [[nodiscard]] const Signature& signature() const { return *signature_; }

  /// Throws if there is no such input, or the tensor does not fit it.
  void set_input(std::string_view name, const Tensor& tensor);
  /// Throws if it is not bound.
  [[nodiscard]] const Tensor& input(size_t index) const;
  /// One for each output, empty where it was not computed.
  void set_outputs(std::vector<Tensor> tensors) { outputs_ = std::move(tensors); }

  /// An output, or else an input. Throws if it is not bound.
  [[nodiscard]] const Tensor& get(std::string_view name) const;

 private:
  std::shared_ptr<const Signature> signature_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
};

}  // namespace twinfer::engine
