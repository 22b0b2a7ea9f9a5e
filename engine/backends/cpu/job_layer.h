#pragma once

#include "engine/backends/cpu/cpu.h"

namespace twinfer::engine {

/// A layer whose `Job` lays out its working space, so that planning and running cannot disagree on
/// the size. `Derived` gives `Job(layer, operands, scratch)` and `run_job(job, operands)`.
template <class Derived, class Base = Layer>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): it inherits its constructors.
class JobLayer : public Base {
 public:
  using Base::Base;

  [[nodiscard]] size_t scratch_bytes(const Operands& operands) const final {
    Scratch scratch;
    [[maybe_unused]] const typename Derived::Job job(derived(), operands, scratch);
    return scratch.bytes();
  }

  void run(const Operands& operands, std::byte* memory) const final {
    Scratch scratch(memory);
    typename Derived::Job job(derived(), operands, scratch);
    derived().run_job(job, operands);
  }

 private:
  [[nodiscard]] const Derived& derived() const { return static_cast<const Derived&>(*this); }
};

}  // namespace twinfer::engine
