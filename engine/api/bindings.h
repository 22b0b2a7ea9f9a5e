// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <string_view>

#include "engine/api/tensor.h"

namespace twinfer {

namespace engine {
class PlaceholderBindings;
struct Signature;
}  // namespace engine

class Session;

/// An input, overridable initializer or output of one session.
class Placeholder {
 public:
  enum class Role { input, initializer, output };

  [[nodiscard]] Role role() const;
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] TensorDescription description() const;
  bool operator==(const Placeholder&) const = default;

 private:
  friend engine::ApiAccess;
  Placeholder() = default;
  std::shared_ptr<const engine::Signature> signature_;
  std::size_t index_ = 0;
};

/// A parameter that is a Placeholder or its name. If an input and an output share a name, the name
/// means the input.
class PlaceholderKey {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  PlaceholderKey(const Placeholder& placeholder) : placeholder_(&placeholder) {}
  PlaceholderKey(std::string_view name) : name_(name) {}
  PlaceholderKey(const std::string& name) : name_(name) {}
  PlaceholderKey(const char* name) : name_(name) {}
  // NOLINTEND(google-explicit-constructor)

 private:
  friend engine::ApiAccess;
  const Placeholder* placeholder_ = nullptr;
  std::string_view name_;
};

/// The tensors of one session's placeholders. A copy is another map, to the same elements.
///
/// A run reads the inputs, and any initializer that is bound, in place. It writes into each output
/// that the caller bound, which must have the right shape, and binds a new tensor to the others.
class Bindings {
 public:
  struct Entry {
    Placeholder placeholder;
    Tensor tensor;
  };
  struct Map {
    Tensor keys;
    Tensor values;  // In a sequence of maps, a row for each.
  };

  struct Difference {
    std::string name;
    std::string description;
  };

  Bindings(const Bindings&);
  Bindings(Bindings&&) noexcept;
  Bindings& operator=(const Bindings&);
  Bindings& operator=(Bindings&&) noexcept;
  ~Bindings();

  /// Binds a tensor, without copying it. Throws if the model wants another type or shape.
  void set(PlaceholderKey key, const Tensor& tensor);
  /// The same, but throws if something is bound already.
  void insert(PlaceholderKey key, const Tensor& tensor);
  /// The same, but throws if nothing is.
  void update(PlaceholderKey key, const Tensor& tensor);
  /// The same as `set`, for an input that is a sequence or a map.
  void set_sequence(PlaceholderKey key, std::span<const Tensor> tensors);
  void set_map(PlaceholderKey key, const Map& map);
  /// False if nothing was bound.
  bool erase(PlaceholderKey key);
  /// Unbinds everything. What `feed_back` has linked stays linked.
  void clear();

  [[nodiscard]] bool contains(PlaceholderKey key) const;
  /// Throws if nothing is bound. A tensor that is in a backend's own memory is copied out. Of a map
  /// or a sequence of maps, it gives the values.
  [[nodiscard]] Tensor get(PlaceholderKey key) const;
  /// These also throw if it is of another kind.
  [[nodiscard]] std::vector<Tensor> get_sequence(PlaceholderKey key) const;
  [[nodiscard]] Map get_map(PlaceholderKey key) const;
  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] std::size_t total_bytes() const;
  /// All that `get` can give: inputs, initializers and outputs, each in the file's order.
  [[nodiscard]] std::vector<Entry> entries() const;

  /// Binds zeros of the declared shape, or a copy of an initializer. Throws if no shape is fixed.
  Tensor allocate(PlaceholderKey key);
  Tensor allocate(PlaceholderKey key, std::span<const std::int64_t> shape);
  /// Allocates every input and output that has nothing bound, or else none. Gives how many.
  std::size_t allocate_all();
  /// The first input or output that has nothing bound.
  [[nodiscard]] std::optional<Placeholder> first_unallocated() const;

  /// A copy with elements of its own.
  [[nodiscard]] Bindings clone() const;
  /// The same for another session, by name. Names that it lacks are left out.
  [[nodiscard]] Bindings clone_onto(const Session& session) const;
  /// Binds a copy of one tensor in `other`, under the same name.
  void copy_to(Bindings& other, PlaceholderKey key) const;
  /// The same for every overridable initializer: as it is bound here, or else as the model has it.
  void copy_initializers_to(Bindings& other) const;
  /// By name, what is bound on one side only, or differs from `expected`.
  [[nodiscard]] std::vector<Difference> compare(const Bindings& expected,
                                                const Tolerance& tolerance = {}) const;

  /// False of a tensor that a backend has left in its own memory.
  [[nodiscard]] bool is_on_host(PlaceholderKey key) const;
  /// Moves every such tensor out.
  void bring_to_host();

  /// After each run that succeeds, the output becomes the input, without a copy. So a streaming
  /// model keeps its state here, and a cache that the model extends with Concat, TensorScatter or
  /// an attention operator changes in place.
  void feed_back(PlaceholderKey output, PlaceholderKey input);

 private:
  friend engine::ApiAccess;
  Bindings();
  std::unique_ptr<engine::PlaceholderBindings> bindings_;
};

}  // namespace twinfer
