// The platform of a wasm module: no files, always IEEE arithmetic, and threads only for loops.
#include <emscripten/emscripten.h>

#include "engine/api/access.h"
#include "engine/api/twinfer.h"
#include "targets/platform/instruction_set_choice.h"
#include "targets/platform/wasm/wasm_threads.h"

namespace twinfer {
namespace engine {
namespace {

class WasmPlatform final : public Platform {
 public:
  /// JavaScript counts the cores, and starts the helpers.
  [[nodiscard]] size_t grant_threads(size_t requested) const override {
    return requested == 0 ? 1 : requested;
  }

  void parallel_for(size_t threads, size_t count, Task task) override {
    share_with_helpers(threads, count, task);
  }

  void with_ieee_mode(FunctionRef<void()> work) const override { work(); }

  [[nodiscard]] ByteSource open_file(const std::string& path) const override {
    fail(ErrorCode::io, {"cannot read file ", Quoted{path}, ": WebAssembly has no files"});
  }

  [[nodiscard]] std::shared_ptr<void> start_thread(std::function<void()> /*work*/) const override {
    return nullptr;
  }
  [[nodiscard]] bool spin_until(FunctionRef<bool()> is_ready) const override { return is_ready(); }
  [[nodiscard]] uint64_t thread_id() const override { return 0; }

  /// Each of Math.random's numbers arrives as a float, with 24 bits.
  [[nodiscard]] uint64_t entropy() const override {
    uint64_t bits = 0;
    for (int part = 0; part < 3; ++part)
      bits = bits << 24 ^ static_cast<uint32_t>(emscripten_random() * 0x1p24F);
    return bits;
  }

  [[nodiscard]] double milliseconds() const override { return emscripten_get_now(); }
};

}  // namespace
}  // namespace engine

Runtime::Runtime()
    : state_(std::make_shared<engine::RuntimeState>(std::make_unique<engine::WasmPlatform>(),
                                                    engine::choose_instruction_sets())) {}

}  // namespace twinfer
