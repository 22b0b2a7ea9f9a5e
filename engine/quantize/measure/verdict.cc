#include "engine/quantize/measure/verdict.h"

#include <cmath>

namespace twinfer::engine::quant {
namespace {

// A divergence of d makes a language model's perplexity about 1 + d times as large.
constexpr Tolerance kGoodInt8{20, 0.01, 0.02};
constexpr Tolerance kUsableInt8{14, 0.1, 0.15};
constexpr Tolerance kGood4Bits{15, 0.05, 0.1};
constexpr Tolerance kUsable4Bits{10, 0.25, 0.25};

/// Integers count only in a model that gives nothing else. Null if there is no output.
const OutputError* worst_of(const OutputErrors& errors,
                            FunctionRef<double(const OutputError&)> loss) {
  const bool has_floats = !std::ranges::all_of(errors, &OutputError::has_labels);
  const OutputError* worst = nullptr;
  for (const OutputError& error : errors) {
    if (!(has_floats && error.has_labels()) && (!worst || loss(error) > loss(*worst)))
      worst = &error;
  }
  return worst;
}

const OutputError* worst_of(const OutputErrors& errors, const Tolerance& tolerance) {
  return worst_of(errors, [&](const OutputError& error) {
    return error.is_cache() ? -1 : error.loss(tolerance);
  });
}

double loss_under(const OutputErrors& errors, const Tolerance& tolerance) {
  const OutputError* worst = worst_of(errors, tolerance);
  return worst ? worst->loss(tolerance) : 0;
}

double least_snr_db(const OutputErrors& errors) {
  const OutputError* worst =
      worst_of(errors, [](const OutputError& error) { return -error.snr_db(); });
  return worst ? worst->snr_db() : std::numeric_limits<double>::infinity();
}

/// Whatever the locale.
std::string with_places(double number, size_t places) {
  double units = std::min(std::fabs(number), 1e9);
  for (size_t i = 0; i < places; ++i) units *= 10;
  std::string digits = std::to_string(std::llround(units));
  if (digits.size() <= places) digits.insert(0, places + 1 - digits.size(), '0');
  return (number < 0 ? "-" : "") + digits.insert(digits.size() - places, ".");
}

std::string figures_of(const QuantizationReport::Output& output) {
  if (!output.top1_agreement) {
    if (std::isinf(output.snr_db)) return output.snr_db > 0 ? "has no error" : "is all noise";
    return "has an SNR of " + with_places(output.snr_db, 1) + " dB";
  }
  std::string agreement =
      "keeps " + with_places(100 * *output.top1_agreement, 1) + "% of its top answers";
  if (!output.kl_divergence) return agreement;
  return agreement + ", with a KL divergence of " + with_places(*output.kl_divergence, 4);
}

}  // namespace

Standard::Standard(QuantizationMode mode, std::optional<double> min_snr_db)
    : good_(mode == QuantizationMode::weights_4bit ? kGood4Bits : kGoodInt8),
      usable_(mode == QuantizationMode::weights_4bit ? kUsable4Bits : kUsableInt8),
      min_snr_db_(min_snr_db) {}

double Standard::loss(const OutputErrors& errors) const {
  return min_snr_db_ ? noise_at(least_snr_db(errors) - *min_snr_db_) : loss_under(errors, good_);
}

double Standard::loss_of_use(const OutputErrors& errors) const {
  return loss_under(errors, usable_);
}

void Standard::judge(const OutputErrors& errors, size_t samples, QuantizationReport& report) const {
  using enum QuantizationReport::Verdict;
  for (const OutputError& error : errors) report.outputs.push_back(error.report());
  report.output_snr_db = least_snr_db(errors);
  report.measured_samples = samples;
  report.verdict = loss_of_use(errors) > 1 ? poor : loss_under(errors, good_) > 1 ? fair : good;
  report.summary = report.verdict == good   ? "the model keeps its answers"
                   : report.verdict == fair ? "the model is usable, but loses some accuracy"
                                            : "the model loses its answers";
  if (const OutputError* worst = worst_of(errors, report.verdict == poor ? usable_ : good_)) {
    const QuantizationReport::Output output = worst->report();
    report.summary += compose({"; on ", samples, samples == 1 ? " sample, " : " samples, ",
                               Quoted{output.name}, " ", figures_of(output)});
  }
}

}  // namespace twinfer::engine::quant
