// Part of the public API: engine/api/twinfer.h includes this file.
#pragma once

#include "engine/api/runtime.h"
#include "engine/quantize/choices.h"
#include "engine/quantize/report.h"

namespace twinfer {

namespace engine {
struct QuantizerState;
namespace quant {
struct Profile;
}
}  // namespace engine

/// The ranges and histograms of one model's values over some samples. It never changes.
class Profile {
 public:
  /// Reads what `text` wrote. Throws, with the line, if it is damaged or of a later version.
  [[nodiscard]] static Profile parse(std::string_view text);
  /// The same on every target.
  [[nodiscard]] std::string text() const;

  /// Sixteen hexadecimal digits that stand for the model's graph and weights.
  [[nodiscard]] const std::string& model_hash() const;
  [[nodiscard]] std::uint64_t sample_count() const;

 private:
  friend engine::ApiAccess;
  Profile() = default;
  std::shared_ptr<const engine::quant::Profile> profile_;
};

/// The inputs of one run.
struct Sample {
  /// For errors, such as its file's name. Without one, they give its number, from 1.
  std::string name;
  std::vector<std::pair<std::string, Tensor>> inputs;
};

struct QuantizeOptions {
  using Mode = QuantizationMode;
  using Schema = QuantizationSchema;
  using Calibration = CalibrationMethod;

  Mode mode = Mode::automatic;
  Schema schema = Schema::asymmetric;
  Calibration calibration = Calibration::least_squared_error;
  /// For `weights_4bit`, the weights that share a scale: a power of two from 16 to 256.
  int block_size = 32;

  /// Operators, such as "Conv", and nodes of the source model, that stay float. Throws if the
  /// model has none of such a name.
  std::vector<std::string> float_operators;
  std::vector<std::string> float_nodes;
  /// The error budget: the least signal-to-noise ratio that any output may have on the samples, in
  /// decibels. As few layers as it takes are widened, whatever the size. Needs samples.
  std::optional<double> min_snr_db;

  /// The one with the model's hash stands in for the samples' statistics. Throws if there are some,
  /// but none has it.
  std::vector<Profile> profiles;

  /// Told of each stage of the work, such as "measuring layers", from 0 to `total`. What it throws
  /// stops the work.
  std::function<void(std::string_view stage, std::size_t done, std::size_t total)> progress;

  /// Layers that are fragile, or that the samples show to spoil the outputs, get 8-bit weights and
  /// float activations, or stay float. Off, only `min_snr_db` widens any.
  bool widen = true;
  /// Gives a model whose verdict is poor, instead of throwing.
  bool allow_poor = false;
};

/// Profiles one float model, and quantizes it. It always computes in unfused arithmetic. Copies
/// share it, and only one thread may use it at a time.
class Quantizer {
 public:
  /// Reads the whole model, so that nothing given here is needed afterwards. Of the options, only
  /// `threads`, `instruction_set`, the limits and those that give weights matter, and the first
  /// two change no result. Throws if the model is quantized already.
  [[nodiscard]] static Quantizer from_file(const Runtime& runtime, const std::string& path,
                                           const SessionOptions& options = {});
  [[nodiscard]] static Quantizer from_bytes(const Runtime& runtime,
                                            std::span<const std::byte> model,
                                            const SessionOptions& options = {});

  [[nodiscard]] std::vector<TensorDescription> inputs() const;
  [[nodiscard]] const std::string& model_hash() const;

  /// Runs the model in profile mode. Up to 128 samples and 64 MiB, spread evenly over all, are
  /// copied, for rounding weights and measuring errors. Throws, with the sample's name, if it does
  /// not fit the model or holds a NaN or an infinity; the sample then counts for nothing.
  void add_sample(const Sample& sample);
  /// Of all samples so far. Throws if there are none.
  [[nodiscard]] Profile profile() const;

  /// May be called again, with other options. Throws if the samples show the result to be poor.
  [[nodiscard]] QuantizedModel quantize(const QuantizeOptions& options = {}) const;
  /// Quantize mode: a session of the model that `quantize` would give, with no file between.
  [[nodiscard]] Session load(const QuantizeOptions& options = {},
                             const SessionOptions& session_options = {}) const;

 private:
  friend engine::ApiAccess;
  Quantizer() = default;
  std::shared_ptr<engine::QuantizerState> state_;
};

}  // namespace twinfer
