#include "engine/backends/cpu/attention/key_value_cache.h"

#include <cstring>

#include "engine/backends/cpu/gemm/panels.h"

namespace twinfer::engine {
namespace {

constexpr uint64_t kCannotGrow = UINT64_MAX;
constexpr size_t kLeastSpareTokens = 32;

size_t size_at(ShapeView shape, size_t axis) { return static_cast<size_t>(shape[axis]); }

}  // namespace

struct KeyValueCache::Storage {
  enum class Direction { into_cache, out_of_cache };

  Storage(const Extension& extension, size_t tokens)
      : kernels(extension.cpu.kernels()),
        role(extension.role),
        features(size_at(extension.added.shape, 3)),
        element_bytes(width_of(extension.added.type)),
        capacity(round_up(tokens, key_panel_width(kernels))),
        row_elements(role == Role::keys ? features : round_up(features, kernels.lanes)),
        elements(extension.allocator, extension.added.type,
                 Shape{extension.added.shape[0], extension.added.shape[1],
                       static_cast<int64_t>(capacity), static_cast<int64_t>(row_elements)}) {
    // Kernels multiply whole vectors, and stray subnormals would slow them.
    if (row_elements > features) std::ranges::fill(elements.bytes(), std::byte{0});
  }

  [[nodiscard]] std::byte* at(size_t head, size_t element = 0) const {
    return elements.as<std::byte>() + (head * capacity * row_elements + element) * element_bytes;
  }

  /// Copies so many tokens between a head, from a place on, and dense rows.
  void copy(Direction direction, size_t head, size_t place, size_t count, std::byte* dense) const {
    if (role == Role::values) {
      const Panels panels(kernels.lanes, kernels.tile_vectors, features);
      for (size_t panel = 0; panel < panels.count(); ++panel) {
        const size_t column = panels.first_column(panel);
        const size_t width = panels.width(panel);
        copy_box(direction, at(head, column * capacity + place * width), width, 1, count,
                 std::min(width, features - column), dense + column * element_bytes);
      }
      return;
    }
    const size_t width = key_panel_width(kernels);
    for (size_t part = 0; count > 0; place += part, count -= part) {
      part = std::min(count, width - place % width);
      std::byte* panel = at(head, (place - place % width) * features);
      if (direction == Direction::into_cache && place % width == 0 && part < width)
        std::memset(panel, 0, width * features * element_bytes);
      copy_box(direction, panel + place % width * element_bytes, 1, width, part, features, dense);
      dense += part * features * element_bytes;
    }
  }

  /// One of the packed box's two strides is 1.
  void copy_box(Direction direction, std::byte* packed, size_t token_stride, size_t column_stride,
                size_t tokens, size_t columns, std::byte* dense) const {
    const bool is_into = direction == Direction::into_cache;
    if (element_bytes == 2) {
      for (size_t token = 0; token < tokens; ++token) {
        auto* here = reinterpret_cast<uint16_t*>(packed) + token * token_stride;
        auto* there = reinterpret_cast<uint16_t*>(dense) + token * features;
        for (const uint16_t* end = there + columns; there < end; ++there, here += column_stride)
          is_into ? * here = *there : * there = *here;
      }
      return;
    }
    auto* here = reinterpret_cast<float*>(packed);
    auto* there = reinterpret_cast<float*>(dense);
    if (!is_into) {
      kernels.copy_matrix(here, token_stride, column_stride, tokens, columns, there, features);
    } else if (column_stride == 1) {
      kernels.copy_matrix(there, features, 1, tokens, columns, here, token_stride);
    } else {
      // NOLINTNEXTLINE(readability-suspicious-call-argument): it is transposed.
      kernels.copy_matrix(there, 1, features, columns, tokens, here, column_stride);
    }
  }

  const KernelTable& kernels;
  Role role;
  size_t features;
  size_t element_bytes;
  size_t capacity;
  size_t row_elements;
  Tensor elements;
  std::atomic<uint64_t> version = 0;
};

const KeyValueCache* KeyValueCache::packed_as(const Cpu& cpu, Role role, const Datum& datum) {
  // Once it has been brought to the host, its owner may have changed that copy.
  if (datum.tensor || !datum.device || !datum.device->as_cache()) return nullptr;
  // NOLINTNEXTLINE(*-static-cast-downcast): there is no other kind.
  const auto* cache = static_cast<const KeyValueCache*>(datum.device.get());
  return cache->storage_->role == role && &cache->storage_->kernels == &cpu.kernels() ? cache
                                                                                      : nullptr;
}

bool KeyValueCache::claim(std::span<const Change> changes) const {
  for (size_t sample = 0; sample < samples_.size(); ++sample) {
    const Tokens& tokens = samples_[sample];
    if (tokens.first + changes[sample].kept != tokens.end ||
        tokens.end + changes[sample].added > storage_->capacity) {
      return false;
    }
  }
  const auto adds = [](const Change& change) { return change.added > 0; };
  uint64_t expected = version_;
  return std::ranges::none_of(changes, adds) ||
         storage_->version.compare_exchange_strong(expected, version_ + 1);
}

void KeyValueCache::copy_kept(const Extension& extension, const KeyValueCache* past) {
  const size_t heads = size_at(shape, 1);
  Datum host = extension.past;
  if (!past) host.bring_to_host(extension.allocator);
  const size_t length = host ? size_at(host.view().shape, 2) : 0;
  const size_t row_bytes = storage_->features * storage_->element_bytes;
  const Cpu team = extension.cpu.for_work(kOperationsPerElement * storage_->elements.size());
  // Another cache passes through a few dense rows, which stay in the L1 cache.
  const size_t step = key_panel_width(storage_->kernels);
  const Tensor rows(extension.allocator, type,
                    Shape{static_cast<int64_t>(team.threads() * step), shape[3]});
  team.for_each(samples_.size() * heads, [&](size_t head, size_t thread) {
    const size_t kept = extension.changes[head / heads].kept;
    if (!past && kept > 0) {
      storage_->copy(Storage::Direction::into_cache, head, 0, kept,
                     host.tensor.as<std::byte>() + head * length * row_bytes);
    }
    for (size_t done = 0; past && done < kept; done += step) {
      std::byte* dense = rows.as<std::byte>() + thread * step * row_bytes;
      past->read_head(head, done, std::min(step, kept - done), dense);
      storage_->copy(Storage::Direction::into_cache, head, done, std::min(step, kept - done),
                     dense);
    }
  });
}

std::shared_ptr<KeyValueCache> KeyValueCache::extend(const Extension& extension) {
  const auto& [cpu, allocator, role, past, added, length, changes] = extension;
  Shape sizes = added.shape;
  sizes[2] = static_cast<int64_t>(length);
  auto cache = std::make_shared<KeyValueCache>(added.type, sizes);

  const KeyValueCache* earlier = packed_as(cpu, role, past);
  const bool is_in_place = earlier && earlier->claim(changes);
  size_t most = 0;
  size_t most_added = 0;
  for (const Change& change : changes) {
    const size_t start = is_in_place ? earlier->samples_[cache->samples_.size()].first : 0;
    cache->samples_.push_back({start, start + change.evicted, start + change.kept + change.added});
    most = std::max(most, change.kept + change.added);
    most_added = std::max(most_added, change.added);
  }
  if (earlier && element_count(earlier->shape) > 0 && changes[0].evicted <= changes[0].kept &&
      std::ranges::count(changes, changes[0]) == std::ssize(changes)) {
    const Change& change = changes[0];
    cache->lineage = {past.device, change.evicted, change.kept - change.evicted, change.added};
  }
  if (is_in_place) {
    cache->storage_ = earlier->storage_;
    cache->version_ = most_added > 0 ? earlier->version_ + 1 : kCannotGrow;
  } else {
    cache->storage_ =
        std::make_shared<Storage>(extension, most + std::max(most / 2, kLeastSpareTokens));
    cache->copy_kept(extension, earlier);
  }

  const size_t heads = size_at(sizes, 1);
  const size_t head_bytes = byte_size(added.type, element_count(added.shape.last(2)));
  cpu.for_work(kOperationsPerElement * added.size())
      .for_each(most_added > 0 ? changes.size() * heads : 0, [&](size_t head, size_t /*thread*/) {
        const size_t count = extension.changes[head / heads].added;
        cache->storage_->copy(Storage::Direction::into_cache, head,
                              cache->samples_[head / heads].end - count, count,
                              extension.added.data + head * head_bytes);
      });
  return cache;
}

std::shared_ptr<const KeyValueCache> KeyValueCache::of(const Cpu& cpu, Allocator& allocator,
                                                       Role role, const Datum& whole) {
  const TensorView view = whole.view();
  const size_t length = size_at(view.shape, 2);
  const auto is_full = [&](const Tokens& tokens) {
    return tokens.kept == 0 && tokens.end == length;
  };
  const KeyValueCache* cache = packed_as(cpu, role, whole);
  if (cache && std::ranges::all_of(cache->samples_, is_full)) return {whole.device, cache};
  Datum host = whole;
  host.bring_to_host(allocator);
  const std::vector<Change> changes(size_at(view.shape, 0), {0, length});
  return extend({cpu, allocator, role, {}, host.view(), length, changes});
}

void KeyValueCache::read_head(size_t head, size_t first, size_t count, std::byte* into) const {
  const Tokens& tokens = samples_[head / size_at(shape, 1)];
  const size_t place = std::min(tokens.first + first, tokens.end);
  const size_t held = std::min(count, tokens.end - place);
  const size_t row_bytes = storage_->features * storage_->element_bytes;
  storage_->copy(Storage::Direction::out_of_cache, head, place, held, into);
  std::memset(into + held * row_bytes, 0, (count - held) * row_bytes);
}

void KeyValueCache::read_tokens(size_t first, size_t count, std::span<std::byte> into) const {
  const size_t heads = samples_.size() * size_at(shape, 1);
  for (size_t head = 0; head < heads && !into.empty(); ++head)
    read_head(head, first, count, into.data() + head * (into.size() / heads));
}

PackedHead KeyValueCache::head(size_t index) const {
  return {storage_->at(index), type, storage_->capacity, samples_[index / size_at(shape, 1)].kept};
}

}  // namespace twinfer::engine
