// What each command finds, and the two ways to show it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/api/experimental/trace.h"
#include "engine/api/twinfer.h"

namespace twinfer::cli {

struct OutputSummary {
  std::string name;
  Tensor tensor;
  std::optional<std::string> file;
};

struct RunReport {
  Session session;
  std::vector<OutputSummary> outputs;
  std::optional<std::vector<experimental::TracedStep>> steps;
};

struct OperatorTotal {
  std::string op;
  int steps = 0;
  double milliseconds = 0;
};

struct LayerTimes {
  std::vector<experimental::TracedStep> steps;  // In the order run, each with its best time.
  std::vector<OperatorTotal> operators;         // Slowest first.
};

struct BenchReport {
  Session session;
  int runs = 0;
  int warmup = 0;
  double load_ms = 0;
  double best_ms = 0;
  double median_ms = 0;
  std::optional<LayerTimes> layers;
};

struct ModelReport {
  std::vector<TensorDescription> inputs;
  std::vector<TensorDescription> outputs;
};

struct MachineReport {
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

using Report = std::variant<RunReport, BenchReport, ModelReport, MachineReport, NodesReport,
                            PrepareReport, CheckReport>;

std::string as_text(const Report& report);
std::string as_json(const Report& report);

}  // namespace twinfer::cli
