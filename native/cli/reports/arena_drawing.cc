#include "native/cli/reports/arena_drawing.h"

#include "native/cli/reports/text.h"

namespace twinfer::cli {
namespace {

using experimental::MemoryBlock;

constexpr size_t kMostColumns = 64;
constexpr size_t kRows = 10;
constexpr size_t kMarginWidth = 8;
constexpr std::array kShades{"█", "▒", "▓", "░"};

std::string margin(const std::string& label) {
  return std::string(kMarginWidth - std::min(label.size(), kMarginWidth), ' ') + label + " ";
}

}  // namespace

std::string draw_arena(const experimental::RunInspection& run) {
  if (run.blocks.empty()) return "";
  const size_t steps = run.steps.size();
  const size_t columns = steps < kMostColumns ? kMostColumns / steps * steps : kMostColumns;
  size_t arena = 0;
  for (const MemoryBlock& block : run.blocks) arena = std::max(arena, block.offset + block.bytes);

  // A cell shows what is at its middle, in its first step.
  std::vector<std::vector<const char*>> cells(kRows, std::vector(columns, +" "));
  for (size_t i = 0; i < run.blocks.size(); ++i) {
    const MemoryBlock& block = run.blocks[i];
    for (size_t row = 0; row < kRows; ++row) {
      const size_t middle = arena * (2 * row + 1) / (2 * kRows);
      if (middle < block.offset || middle >= block.offset + block.bytes) continue;
      for (size_t column = 0; column < columns; ++column) {
        const size_t step = column * steps / columns;
        if (step >= block.first_step && step <= block.last_step)
          cells[row][column] = kShades[i % kShades.size()];
      }
    }
  }

  std::string text = "\n";
  for (size_t row = kRows; row-- > 0;) {
    text += margin(row + 1 == kRows ? byte_count(arena) : row == 0 ? "0" : "") + "│";
    for (const char* cell : cells[row]) text += cell;
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  text += margin("") + "└";
  for (size_t column = 0; column < columns; ++column) text += "─";
  const MemoryBlock& largest = *std::ranges::max_element(run.blocks, {}, &MemoryBlock::bytes);
  return text + "\n" + margin("") + " the arena over " + counted(steps, "step") +
         "; its largest block is " + byte_count(largest.bytes) + ", from " +
         in_quotes(run.steps[largest.first_step].node) + "\n";
}

}  // namespace twinfer::cli
