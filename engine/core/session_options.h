// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include <optional>
#include <vector>

#include "engine/core/byte_source.h"
#include "engine/core/element_type.h"
#include "engine/core/memory_planner.h"

namespace twinfer {

/// The value of one of a model's initializers, or of an input, which then becomes a constant.
struct WeightDescriptor {
  std::string name;
  ElementType type = ElementType::float32;
  std::vector<std::int64_t> shape;
  /// Without these, SessionOptions::read_weight is asked for them.
  std::optional<std::span<const std::byte>> bytes;
};

/// A file of external data, under the location that the model gives.
struct ExternalFile {
  std::string location;
  std::uint64_t size = 0;
  ReadBytes read;
};

struct SessionOptions {
  /// Threads for one run, the caller's included, up to 256. Zero takes one for each available core.
  int threads = 0;
  /// Use unfused arithmetic, whose bits are the same on every target.
  bool reproducible = false;
  /// One of Runtime::instruction_sets(). Empty takes the best.
  std::string instruction_set;
  /// One of Runtime::backends(). Empty takes "cpu". What it declines falls to "cpu", and then to
  /// "reference", which has the reference implementations.
  std::string backend;

  // None of the next six changes a result.
  MemoryPlanner planner = MemoryPlanner::offset;
  /// Nodes take turns in one working space.
  bool share_scratch = true;
  /// Tensors reuse each other's memory, are views of each other, and are computed in place.
  bool share_tensors = true;
  /// Equal weights, in this session or another of the runtime, are held once.
  bool share_weights = true;
  /// Above zero, memory is planned at load for inputs whose free dimensions have this size, and
  /// shorter inputs run without growing it.
  std::int64_t max_sequence_length = 0;
  /// For that plan, the size of a free first dimension that is not the only one.
  std::int64_t max_batch_size = 1;

  /// Lets a run override the initializers that the file lists as inputs. A model that has any then
  /// holds its weights a second time, unpacked.
  bool overridable_initializers = true;

  // None of the next three is used once loading ends.
  std::vector<WeightDescriptor> weights;
  /// Supplies the weights that have no bytes, one at a time, as each is needed. A weight that
  /// several nodes use may be asked for again.
  std::function<void(const WeightDescriptor& weight, std::span<std::byte> into)> read_weight;
  /// Any other location is looked for in the folder of the model's file, if it has one.
  std::vector<ExternalFile> external_files;

  // Past one of these limits, loading or a run fails with ErrorCode::limit_exceeded. Zero is none.
  /// The most bytes that the session may have alive: its graph and plans, weights, working memory,
  /// and the outputs that it has made.
  std::size_t memory_limit = 0;
  /// For loading, and for each run from its start. It stops even a node that is under way.
  std::int64_t time_limit_ms = 0;

  /// Off, 3x3 convolutions keep their weights at the file's size, and run slower. It changes the
  /// rounding.
  bool winograd = true;

  /// With a seed, the random operators of the session's nth run draw the same numbers everywhere.
  /// `reproducible` makes the default 0. Without either, each run draws from the system's entropy.
  std::optional<std::uint64_t> seed;

  /// Use half arithmetic, in which dense products and convolutions multiply in float16. It is fast
  /// from ARMv8.2 on. Other targets give the same bits, slowly.
  bool half = false;
};

}  // namespace twinfer
