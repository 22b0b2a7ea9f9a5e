#pragma once

#include "engine/backends/cpu/attention/key_value_cache.h"

namespace twinfer::engine {

/// A layer that takes caches as they are. Since it runs outside any plan, the segments around it
/// keep their plans while the caches grow.
class CacheLayer : public Layer {
 public:
  explicit CacheLayer(const Cpu& cpu) : cpu_(cpu) {}

  [[nodiscard]] Mode mode() const final { return Mode::on_device; }

 protected:
  [[nodiscard]] const Cpu& cpu() const { return cpu_; }

  /// The inputs, once they have passed the node's rules. All but two are brought to the host.
  struct Checked {
    Checked(const Production& call, size_t first_cache, size_t second_cache);

    std::vector<Datum> inputs;
    std::vector<TensorView> views;
    std::vector<TensorInfo> outputs;
  };

  void attend(Allocator& allocator, AttentionShape shape,
              const AttentionJob::Sources& sources) const;

 private:
  Cpu cpu_;
};

/// The same elements in that type. `holder` keeps any copy.
TensorView as_type(const TensorView& tensor, ElementType type, Allocator& allocator,
                   Tensor& holder);

}  // namespace twinfer::engine
