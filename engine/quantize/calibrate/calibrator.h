#pragma once

#include "engine/execute/inline_graph.h"
#include "engine/quantize/model/float_model.h"
#include "engine/quantize/profile/probe.h"
#include "engine/quantize/profile/profile.h"

namespace twinfer::engine {

/// A float model, and an inline graph of it in profile mode. Call it in IEEE mode.
class Calibrator {
 public:
  /// The inputs of one run, in the order of the signature.
  struct Sample {
    std::vector<Tensor> inputs;
    uint64_t number;  // Decides its random numbers, so that every form of the model draws alike.
  };
  using Samples = std::vector<const Sample*>;

  /// Of dense weights, a graph that it loads keeps a packed copy of about so many bytes.
  static constexpr uint64_t kPackedBytes = uint64_t{64} << 20;

  /// Takes a graph as it was read. The options must ask for unfused arithmetic.
  Calibrator(std::shared_ptr<Runtime> runtime, SessionOptions options, Graph source);

  [[nodiscard]] const quant::FloatModel& model() const { return model_; }
  [[nodiscard]] const std::shared_ptr<Runtime>& runtime() const { return runtime_; }
  [[nodiscard]] const SessionOptions& options() const { return options_; }
  /// The most that quantizing gathers of outputs; Hessians get half as much. It depends on the
  /// model alone.
  [[nodiscard]] uint64_t working_bytes() const;

  /// If it throws, nothing has been recorded.
  void add_sample(std::span<const std::pair<std::string_view, Tensor>> inputs);
  [[nodiscard]] uint64_t sample_count() const { return sample_count_; }
  /// A bounded number, spread evenly over all.
  [[nodiscard]] std::span<const Sample> kept_samples() const { return kept_; }
  /// Throws if there are no samples.
  [[nodiscard]] quant::Profile profile() const;

  /// Frees the packed weights of profile mode, until the next sample.
  void unload() { profiled_.reset(); }

  /// Loads a graph made from the model, to run as the model did.
  [[nodiscard]] std::unique_ptr<InlineGraph> load(Graph graph) const;
  /// `more` are the graph's inputs after the model's own.
  [[nodiscard]] PlaceholderBindings bind(const InlineGraph& graph, const Sample& sample,
                                         std::span<const Tensor> more = {}) const;
  /// Gives its outputs.
  std::vector<Tensor> run(InlineGraph& graph, const Sample& sample,
                          std::span<const Tensor> more = {}) const;

 private:
  [[nodiscard]] std::vector<Tensor> checked_inputs(
      std::span<const std::pair<std::string_view, Tensor>> inputs) const;
  void keep(Sample sample);

  std::shared_ptr<Runtime> runtime_;
  SessionOptions options_;
  quant::FloatModel model_;
  std::vector<quant::ChannelAxis> axes_;
  std::map<size_t, quant::Recorder> recorders_;  // By the probe's indices.
  quant::Probe probe_;
  std::unique_ptr<InlineGraph> profiled_;  // Loaded for the first sample.

  uint64_t sample_count_ = 0;
  uint64_t stride_ = 1;  // Between the samples that are kept.
  std::vector<Sample> kept_;
};

}  // namespace twinfer::engine
