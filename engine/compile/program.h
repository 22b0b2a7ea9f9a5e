#pragma once

#include "engine/compile/plan_cache.h"

namespace twinfer::engine {

/// A graph whose nodes have their layers, cut into the segments that are planned one at a time.
class Program {
 public:
  /// What a run needs beside its tensors, kept so that a repeated run need not allocate it.
  struct Workspace {
    std::vector<Datum> slots;
    std::vector<size_t> wanted;
    /// What `find_needed` last gave, and for which outputs.
    std::vector<uint8_t> needed;
    std::vector<size_t> needed_for;
    /// For those outputs, the last plan that was made of each segment, or null.
    std::vector<std::shared_ptr<const Plan>> latest_plans;
    std::vector<TensorView> views;
    PlanCache::Key key;
  };

  /// Configures each node on the first backend that takes it. This is the last read of the model's
  /// source.
  Program(std::shared_ptr<Graph> graph, std::span<const ActiveBackend> backends,
          GraphContext& context);

  /// Plans for inputs of these shapes, as far as shapes alone decide, and sizes one pool for them.
  /// Smaller inputs then fit in the same memory.
  void reserve(std::span<const Shape> input_shapes);

  [[nodiscard]] const Graph& graph() const { return *graph_; }
  [[nodiscard]] GraphContext& context() const { return context_; }
  [[nodiscard]] std::span<const Segment> segments() const { return segments_; }
  /// True if it, or a subgraph, has a random operator.
  [[nodiscard]] bool is_random() const { return is_random_; }
  /// True if it, or a subgraph, has a decoder's cache.
  [[nodiscard]] bool has_caches() const { return has_caches_; }
  [[nodiscard]] size_t slot_count() const { return slot_count_; }
  /// kNone for a constant, or a value that stays within its segment.
  [[nodiscard]] size_t slot_of(const Value& value) const { return slots_[value.id]; }
  [[nodiscard]] ObjectPool<Workspace>& workspaces() const { return workspaces_; }

  /// By value id, the first outputs of the nodes that the workspace's wanted outputs need.
  std::span<const uint8_t> find_needed(Workspace& workspace) const;
  /// The plan for the imports in the workspace.
  std::shared_ptr<const Plan> plan(size_t segment, Workspace& workspace) const;

 private:
  [[nodiscard]] std::vector<uint8_t> find_shape_arithmetic();
  [[nodiscard]] CompiledNode configure(const Node& node, bool is_planned,
                                       std::span<const ActiveBackend> backends);
  void keep_in_memory(Value& value);
  void append(CompiledNode compiled, std::vector<size_t>& places);
  void assign_slots();

  std::shared_ptr<Graph> graph_;
  GraphContext& context_;
  std::vector<Segment> segments_;
  size_t slot_count_ = 0;
  bool is_random_ = false;
  bool has_caches_ = false;
  // By value id.
  std::vector<size_t> slots_;
  std::vector<uint8_t> decides_shapes_;
  std::vector<uint8_t> is_fed_;  // True of an input that a run gives.

  std::vector<std::shared_ptr<const Plan>> largest_plans_;  // What `reserve` planned, by segment.
  mutable PlanCache plans_;
  mutable ObjectPool<Workspace> workspaces_;
};

}  // namespace twinfer::engine
