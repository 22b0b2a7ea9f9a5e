#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace twinfer::engine {

/// Memory that must hold from one step to another, both included.
struct Block {
  size_t bytes = 0;
  size_t first_step = 0;
  size_t last_step = 0;
  // A planner gives these.
  size_t offset = 0;
  size_t buffer = 0;

  [[nodiscard]] bool meets(const Block& other) const {
    return first_step <= other.last_step && other.first_step <= last_step;
  }
};

/// Ties keep their order.
std::vector<Block*> largest_first(std::span<Block> blocks);

/// The most bytes that live at once. No plan can take less.
size_t peak_live_bytes(std::span<const Block> blocks);

}  // namespace twinfer::engine
