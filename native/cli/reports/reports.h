// What each command finds, and the two ways to show it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/api/experimental/inspection.h"
#include "engine/api/experimental/machine.h"
#include "engine/api/experimental/trace.h"
#include "native/cli/findings.h"
#include "native/cli/reports/quantize_report.h"
#include "native/io/input_files.h"

namespace twinfer::cli {

struct RunReport {
  Session session;
  Findings findings;
  std::optional<std::vector<experimental::TracedStep>> steps;
};

/// One run of a stream.
struct StreamLine {
  size_t index = 0;
  /// Where a window of sound starts and ends.
  std::optional<std::pair<double, double>> seconds;
  Findings findings;
};

/// A stream has printed its lines as it went, so this shows nothing.
struct StreamReport {};

/// It has findings or an error.
struct FileResult {
  std::string input;
  Findings findings;
  std::optional<Error> error;
};

struct FolderReport {
  [[nodiscard]] size_t failures() const {
    return static_cast<size_t>(std::ranges::count_if(
        results, [](const FileResult& each) { return each.error.has_value(); }));
  }

  Session session;
  std::vector<FileResult> results;
  std::vector<SkippedFile> skipped;
};

/// Of one step, or of several together.
struct Work {
  double milliseconds = 0;
  std::uint64_t operations = 0;
  /// What the operations would take at the machine's peak.
  double milliseconds_at_peak = 0;
};

struct TimedStep {
  experimental::InspectedStep step;
  Work work;
};

struct OperatorTotal {
  std::string op;
  int steps = 0;
  Work work;
};

struct LayerTimes {
  std::vector<TimedStep> steps;          // In the order run, each with its best time.
  std::vector<OperatorTotal> operators;  // Slowest first.
  Work total;
  std::optional<experimental::Peak> peak;  // Absent for the reference backend.
};

struct BenchReport {
  Session session;
  Feeds made_up;
  int runs = 0;
  int warmup = 0;
  double load_ms = 0;
  double best_ms = 0;
  double median_ms = 0;
  std::optional<LayerTimes> layers;
};

struct InspectedRun {
  Feeds inputs;
  experimental::RunInspection inspection;
  std::uint64_t operations = 0;
};

struct InspectReport {
  std::string file;
  std::uint64_t file_bytes = 0;
  experimental::GraphOutline before;
  std::vector<UnsupportedNode> unsupported;
  // These are absent if anything is unsupported.
  std::optional<Session> session;
  std::optional<experimental::GraphOutline> after;
  std::optional<InspectedRun> run;
  /// Why made-up inputs gave no run.
  std::optional<std::string> run_error;
  bool draws_graph = false;
};

inline std::vector<NodeAssignment> slow_nodes(const Session& session) {
  std::vector<NodeAssignment> nodes = session.assignments();
  std::erase_if(nodes, [](const NodeAssignment& node) { return !node.is_slow(); });
  return nodes;
}

/// How a value on one side differs from the same value on the other.
struct Divergence {
  std::string name;  // Of the node, or of the output.
  std::string op;    // Empty for an output.
  std::string shape;
  bool has_same_bits = false;
  /// The largest, as a share of the other side's largest element.
  double error = 0;
  double snr_db = 0;
  bool exceeds_tolerance = false;
};

struct ComparedSide {
  std::string model;
  Session session;
};

struct CompareReport {
  [[nodiscard]] bool outputs_agree() const {
    return std::ranges::none_of(outputs, &Divergence::exceeds_tolerance);
  }
  /// Null if all agree.
  [[nodiscard]] const Divergence* first_parting() const {
    const auto found = std::ranges::find_if(steps, &Divergence::exceeds_tolerance);
    return found == steps.end() ? nullptr : &*found;
  }

  std::array<ComparedSide, 2> sides;
  Feeds made_up;
  double tolerance = 0;
  std::vector<Divergence> steps;
  size_t unpaired_steps = 0;
  std::vector<Divergence> outputs;
};

struct ModelReport {
  std::vector<TensorDescription> inputs;
  std::vector<TensorDescription> outputs;
  ModelMetadata metadata;
};

struct MachineReport {
  experimental::MachineDescription machine;
  std::vector<std::string> instruction_sets;
  std::vector<std::string> operators;
};

/// It has one list or the other.
struct NodesReport {
  std::vector<UnsupportedNode> unsupported;
  std::vector<NodeAssignment> nodes;
};

struct PrepareReport {
  std::string file;
  size_t bytes = 0;
};

enum class Verdict { passed, refused, wrong, failed };
inline constexpr std::array kVerdictNames{"passed", "refused", "wrong", "failed"};

struct CaseResult {
  std::string folder;
  Verdict verdict = Verdict::passed;
  std::string cause;
};

struct CheckReport {
  [[nodiscard]] size_t count(Verdict verdict) const {
    return static_cast<size_t>(std::ranges::count(cases, verdict, &CaseResult::verdict));
  }

  std::vector<CaseResult> cases;
};

using Report = std::variant<RunReport, FolderReport, StreamReport, BenchReport, InspectReport,
                            CompareReport, CalibrateReport, QuantizeReport, ModelReport,
                            MachineReport, NodesReport, PrepareReport, CheckReport>;

std::string as_text(const Report& report);
std::string as_json(const Report& report);
std::string as_json(const StreamLine& line);

}  // namespace twinfer::cli
