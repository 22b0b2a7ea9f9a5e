// Reports as JSON, for programs. Keys may be added, but never renamed or removed.

#include <nlohmann/json.hpp>

#include "native/reports.h"

namespace twinfer::cli {
namespace {

using Json = nlohmann::ordered_json;

Json settings_of(const Session& session) {
  const MemoryUse memory = session.memory();
  return {{"arithmetic", name_of(session.arithmetic())},
          {"isa", session.instruction_set()},
          {"backend", session.backend()},
          {"threads", session.threads()},
          {"memory",
           {{"weight_bytes", memory.weight_bytes},
            {"arena_bytes", memory.arena_bytes},
            {"scratch_bytes", memory.scratch_bytes},
            {"peak_live_bytes", memory.peak_live_bytes}}}};
}

template <typename Item>
Json array_of(const std::vector<Item>& items, Json (*convert)(const Item&)) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

Json output_json(const OutputSummary& output) {
  const std::span<const std::int64_t> shape = output.tensor.shape();
  Json json = {{"name", output.name},
               {"type", name_of(output.tensor.type())},
               {"shape", std::vector(shape.begin(), shape.end())},
               {"fingerprint", fingerprint(output.tensor)}};
  if (output.file) json["file"] = *output.file;
  return json;
}

Json traced_step_json(const experimental::TracedStep& step) {
  return {{"node", step.node},
          {"op", step.op},
          {"shape", step.shape},
          {"fingerprint", step.fingerprint},
          {"milliseconds", step.milliseconds}};
}

Json timed_step_json(const experimental::TracedStep& step) {
  return {
      {"node", step.node}, {"op", step.op}, {"shape", step.shape}, {"best_ms", step.milliseconds}};
}

Json operator_json(const OperatorTotal& total) {
  return {{"op", total.op}, {"steps", total.steps}, {"best_ms", total.milliseconds}};
}

Json dimension_json(const Dimension& dimension) {
  if (dimension.size) return *dimension.size;
  return dimension.name.empty() ? Json() : Json(dimension.name);
}

Json description_json(const TensorDescription& tensor) {
  return {{"name", tensor.name},
          {"type", name_of(tensor.type)},
          {"shape", tensor.shape ? array_of(*tensor.shape, dimension_json) : Json()}};
}

Json json_of(const RunReport& report) {
  Json json = settings_of(report.session);
  json["outputs"] = array_of(report.outputs, output_json);
  if (report.steps) json["steps"] = array_of(*report.steps, traced_step_json);
  return json;
}

Json json_of(const BenchReport& report) {
  Json json = settings_of(report.session);
  json["runs"] = report.runs;
  json["warmup"] = report.warmup;
  json["load_ms"] = report.load_ms;
  json["best_ms"] = report.best_ms;
  json["median_ms"] = report.median_ms;
  if (report.layers) {
    json["steps"] = array_of(report.layers->steps, timed_step_json);
    json["operators"] = array_of(report.layers->operators, operator_json);
  }
  return json;
}

Json json_of(const ModelReport& report) {
  return {{"inputs", array_of(report.inputs, description_json)},
          {"outputs", array_of(report.outputs, description_json)}};
}

Json json_of(const MachineReport& report) {
  return {{"version", TWINFER_VERSION},
          {"instruction_sets", report.instruction_sets},
          {"operators", report.operators}};
}

Json unsupported_json(const UnsupportedNode& node) {
  return {{"node", node.name}, {"op", node.op}, {"reason", node.reason}};
}

Json assignment_json(const NodeAssignment& node) {
  return {
      {"node", node.node}, {"op", node.op}, {"backend", node.backend}, {"refusals", node.refusals}};
}

Json json_of(const NodesReport& report) {
  return {{"unsupported", array_of(report.unsupported, unsupported_json)},
          {"nodes", array_of(report.nodes, assignment_json)}};
}

Json json_of(const PrepareReport& report) {
  return {{"file", report.file}, {"bytes", report.bytes}};
}

Json case_json(const CaseResult& result) {
  Json json = {{"folder", result.folder},
               {"verdict", kVerdictNames[static_cast<size_t>(result.verdict)]}};
  if (!result.cause.empty()) json["cause"] = result.cause;
  return json;
}

Json json_of(const CheckReport& report) {
  Json json;
  for (size_t i = 0; i < kVerdictNames.size(); ++i)
    json[kVerdictNames[i]] = report.count(static_cast<Verdict>(i));
  json["cases"] = array_of(report.cases, case_json);
  return json;
}

}  // namespace

std::string as_json(const Report& report) {
  const Json json = std::visit([](const auto& kind) { return json_of(kind); }, report);
  // Pure ASCII is safe on a terminal too.
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace twinfer::cli
