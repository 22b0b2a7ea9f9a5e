#include <cmath>
#include <limits>
#include <map>

#include "native/cli/commands/commands.h"
#include "native/cli/commands/trial_inputs.h"
#include "native/io/elements.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

using experimental::InspectedStep;
using experimental::StepOutput;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Both sides must draw the same random numbers.
SessionOptions seeded(SessionOptions options) {
  options.seed = options.seed.value_or(0);
  return options;
}

SessionOptions options_against(const Runtime& runtime, const Arguments& arguments) {
  SessionOptions options = seeded(arguments.session);
  if (arguments.against.empty() && !arguments.other_model)
    options.backend = options.backend == "reference" ? "cpu" : "reference";
  const std::vector<std::string> backends = runtime.backends();
  const std::vector<std::string> sets = runtime.instruction_sets();
  for (const std::string& word : arguments.against) {
    if (word == "fused" || word == "unfused" || word == "half") {
      options.half = word == "half";
      options.reproducible = word == "unfused";
    } else if (std::ranges::count(backends, word) > 0) {
      options.backend = word;
    } else if (std::ranges::count(sets, word) > 0) {
      options.instruction_set = word;
    } else {
      throw Error(ErrorCode::invalid_argument,
                  "--against: " + in_quotes(word) +
                      R"( is not "fused", "unfused", "half", a backend ()" + quoted_list(backends) +
                      ") or an instruction set (" + quoted_list(sets) + ")");
    }
  }
  return options;
}

/// Knows a value across two runs: by the model's name for it, or else by the step that made it.
class ValueKeys {
 public:
  std::string of(const InspectedStep& step, const StepOutput& output) {
    const std::string key = output.name.empty() ? step.op + '\0' + step.node : output.name;
    return key + '\0' + std::to_string(seen_[key]++);
  }

 private:
  std::map<std::string, size_t> seen_;
};

bool are_comparable(const Tensor& a, const Tensor& b) {
  return std::ranges::equal(a.shape(), b.shape()) &&
         (a.type() == b.type() || (is_floating(a.type()) && is_floating(b.type())));
}

Divergence measure(const Runtime& runtime, const Tensor& first, const Tensor& other,
                   double tolerance) {
  Divergence found{.shape = shape_text(first.shape()),
                   .error = kInfinity,
                   .snr_db = -kInfinity,
                   .exceeds_tolerance = true};
  if (!are_comparable(first, other)) {
    found.shape = std::string(name_of(first.type())) + " " + found.shape + " against " +
                  std::string(name_of(other.type())) + " " + shape_text(other.shape());
    return found;
  }
  Tensor wide_first = experimental::cast(runtime, first, ElementType::float64);
  Tensor wide_other = experimental::cast(runtime, other, ElementType::float64);
  const std::span<double> a = elements_of<double>(wide_first);
  const std::span<double> b = elements_of<double>(wide_other);
  double largest = 0;
  double largest_gap = 0;
  double signal = 0;
  double noise = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (!std::isfinite(a[i]) || !std::isfinite(b[i])) {
      if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
      return found;
    }
    const double gap = std::abs(a[i] - b[i]);
    largest = std::max(largest, std::abs(b[i]));
    largest_gap = std::max(largest_gap, gap);
    signal += b[i] * b[i];
    noise += gap * gap;
  }
  found.has_same_bits =
      first.type() == other.type() && std::ranges::equal(first.bytes(), other.bytes());
  found.error = largest_gap > 0 ? largest_gap / largest : 0;
  found.snr_db = noise > 0 ? 10 * std::log10(signal / noise) : kInfinity;
  found.exceeds_tolerance = tolerance > 0 ? found.error > tolerance : !found.has_same_bits;
  return found;
}

/// By name, or else by place. Each pair has the first side's name first.
std::vector<std::pair<std::string, std::string>> pair_up(
    const std::vector<TensorDescription>& first, const std::vector<TensorDescription>& other) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const TensorDescription& tensor : first) {
    if (std::ranges::count(other, tensor.name, &TensorDescription::name) > 0)
      pairs.emplace_back(tensor.name, tensor.name);
  }
  if (!pairs.empty()) return pairs;
  for (size_t i = 0; i < std::min(first.size(), other.size()); ++i)
    pairs.emplace_back(first[i].name, other[i].name);
  return pairs;
}

Bindings bind_other(const Session& first, const Session& other, const Bindings& given) {
  Bindings bindings = given.clone_onto(other);
  for (const auto& [name, other_name] : pair_up(first.inputs(), other.inputs()))
    bindings.set(other_name, given.get(name));
  return bindings;
}

}  // namespace

Report compare_command(const Arguments& arguments) {
  const Runtime runtime;
  const std::string& path = arguments.model.value();
  const std::string other_path = arguments.other_model.value_or(path);
  const SessionOptions other_options = options_against(runtime, arguments);
  const Session first = runtime.load_file(path, seeded(arguments.session));
  const Session other = runtime.load_file(other_path, other_options);
  const TrialInputs inputs(runtime, first, arguments);
  CompareReport report{{{{path, first}, {other_path, other}}}, inputs.made_up, arguments.tolerance};

  Bindings bindings = bind_feeds(first, inputs.all);
  std::optional<Bindings> other_bindings;
  std::map<std::string, Tensor> other_values;
  ValueKeys other_keys;
  const auto keep = [&](const InspectedStep& step, std::span<const StepOutput> outputs) {
    for (const StepOutput& output : outputs)
      other_values.emplace(other_keys.of(step, output), output.tensor);
  };
  ValueKeys keys;
  const auto compare = [&](const InspectedStep& step, std::span<const StepOutput> outputs) {
    bool is_paired = false;
    for (const StepOutput& output : outputs) {
      const auto twin = other_values.extract(keys.of(step, output));
      if (!twin || !are_comparable(output.tensor, twin.mapped())) continue;
      is_paired = true;
      Divergence& found = report.steps.emplace_back(
          measure(runtime, output.tensor, twin.mapped(), arguments.tolerance));
      found.name = step.node;
      found.op = step.op;
    }
    report.unpaired_steps += is_paired ? 0 : 1;
  };
  inputs.attempt([&] {
    try {
      experimental::inspect_run(other, other_bindings.emplace(bind_other(first, other, bindings)),
                                keep);
    } catch (const Error& error) {
      if (!arguments.other_model) throw;
      throw Error(error.code(), "file " + in_quotes(other_path) + ": " + error.what());
    }
    experimental::inspect_run(first, bindings, compare);
  });

  for (const auto& [name, other_name] : pair_up(first.outputs(), other.outputs())) {
    report.outputs.push_back(
        measure(runtime, bindings.get(name), other_bindings->get(other_name), arguments.tolerance));
    report.outputs.back().name = name;
  }
  return report;
}

}  // namespace twinfer::cli
