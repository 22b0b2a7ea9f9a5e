#include "native/cli/reports/json.h"

#include <map>

namespace twinfer::cli {
namespace {

Json settings_json(const Session& session) {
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

Json feed_json(const Feeds::value_type& feed) {
  const auto& [name, tensor] = feed;
  return {{"name", name},
          {"type", name_of(tensor.type())},
          {"shape", std::vector(tensor.shape().begin(), tensor.shape().end())}};
}

Json traced_step_json(const experimental::TracedStep& step) {
  return {{"node", step.node},
          {"op", step.op},
          {"shape", step.shape},
          {"fingerprint", step.fingerprint},
          {"milliseconds", step.milliseconds}};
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
  Json json = settings_json(report.session);
  add_findings(report.findings, json);
  if (report.steps) json["steps"] = array_of(*report.steps, traced_step_json);
  return json;
}

Json file_result_json(const FileResult& result) {
  Json json = {{"input", result.input}};
  if (result.error) {
    json["error"] = result.error->what();
    json["code"] = name_of(result.error->code());
  } else {
    add_findings(result.findings, json);
  }
  return json;
}

Json skipped_json(const SkippedFile& file) {
  return {{"input", file.path}, {"reason", file.reason}};
}

Json json_of(const FolderReport& report) {
  Json json = settings_json(report.session);
  json["failed"] = report.failures();
  json["results"] = array_of(report.results, file_result_json);
  json["skipped"] = array_of(report.skipped, skipped_json);
  return json;
}

Json json_of(const StreamReport&) { return {}; }

/// Says where a step is, if it is in a branch or a loop.
Json with_nesting(Json json, const experimental::InspectedStep& step) {
  if (step.within.empty()) return json;
  json["within"] = step.within;
  json["executions"] = step.executions;
  return json;
}

void add_layers(const LayerTimes& layers, Json& json) {
  const auto with_work = [&](Json item, const Work& work) {
    item["best_ms"] = work.milliseconds;
    if (!layers.peak) return item;
    item["share_of_time"] = work.milliseconds / layers.total.milliseconds;
    item["operations"] = work.operations;
    item["gops"] = static_cast<double>(work.operations) / work.milliseconds / 1e6;
    item["share_of_peak"] = work.milliseconds_at_peak / work.milliseconds;
    return item;
  };
  json["steps"] = Json::array();
  json["operators"] = Json::array();
  for (const auto& [step, work] : layers.steps)
    json["steps"].push_back(with_work(
        with_nesting({{"node", step.node}, {"op", step.op}, {"shape", step.shape}}, step), work));
  for (const auto& [op, steps, work] : layers.operators)
    json["operators"].push_back(with_work({{"op", op}, {"steps", steps}}, work));
  if (layers.peak)
    json["peak_gops"] = {{"float32", layers.peak->floats / 1e9},
                         {"int8", layers.peak->integers / 1e9}};
}

Json json_of(const BenchReport& report) {
  Json json = settings_json(report.session);
  json["runs"] = report.runs;
  json["warmup"] = report.warmup;
  json["load_ms"] = report.load_ms;
  json["best_ms"] = report.best_ms;
  json["median_ms"] = report.median_ms;
  if (!report.made_up.empty()) json["made_up"] = array_of(report.made_up, feed_json);
  if (report.layers) add_layers(*report.layers, json);
  return json;
}

Json json_of(const ModelReport& report) {
  const ModelMetadata& metadata = report.metadata;
  std::map<std::string, std::string> properties;
  for (const auto& [key, value] : metadata.properties) properties[key] = value;
  return {{"inputs", array_of(report.inputs, description_json)},
          {"outputs", array_of(report.outputs, description_json)},
          {"metadata",
           {{"producer_name", metadata.producer_name},
            {"producer_version", metadata.producer_version},
            {"domain", metadata.domain},
            {"graph_name", metadata.graph_name},
            {"description", metadata.description},
            {"version", metadata.version},
            {"properties", properties}}}};
}

Json json_of(const MachineReport& report) {
  const experimental::MachineDescription& machine = report.machine;
  return {{"version", TWINFER_VERSION},
          {"architecture", machine.architecture},
          {"cpu", machine.cpu},
          {"features", machine.features},
          {"cores", machine.cores},
          {"threads", machine.threads},
          {"arithmetic", name_of(machine.arithmetic)},
          {"isa", report.instruction_sets[0]},
          {"instruction_sets", report.instruction_sets},
          {"operators", report.operators}};
}

Json unsupported_json(const UnsupportedNode& node) {
  return {{"node", node.name}, {"op", node.op}, {"reason", node.reason}};
}

Json assignment_json(const NodeAssignment& node) {
  return {{"node", node.node},
          {"op", node.op},
          {"backend", node.backend},
          {"refusals", node.refusals},
          {"slow", node.is_slow()}};
}

Json json_of(const NodesReport& report) {
  return {{"unsupported", array_of(report.unsupported, unsupported_json)},
          {"nodes", array_of(report.nodes, assignment_json)}};
}

Json outline_json(const experimental::GraphOutline& graph, bool has_nodes) {
  Json json = {{"operators", Json::object()}};
  for (const auto& [op, nodes] : graph.operators) json["operators"][op] = nodes;
  if (!has_nodes) return json;
  json["values"] = Json::array();
  json["nodes"] = Json::array();
  for (const auto& value : graph.values) {
    json["values"].push_back({{"name", value.name},
                              {"description", value.description},
                              {"constant", value.is_constant}});
  }
  for (const auto& node : graph.nodes) {
    json["nodes"].push_back(
        {{"node", node.name}, {"op", node.op}, {"inputs", node.inputs}, {"outputs", node.outputs}});
    for (const auto& subgraph : node.subgraphs)
      json["nodes"].back()["subgraphs"][subgraph.name] = outline_json(subgraph, true);
  }
  return json;
}

Json inspected_step_json(const experimental::InspectedStep& step) {
  return with_nesting({{"node", step.node},
                       {"op", step.op},
                       {"backend", step.backend},
                       {"shape", step.shape},
                       {"operations", step.operations}},
                      step);
}

Json block_json(const experimental::MemoryBlock& block) {
  return {{"offset", block.offset},
          {"bytes", block.bytes},
          {"first_step", block.first_step},
          {"last_step", block.last_step}};
}

Json json_of(const InspectReport& report) {
  Json json = report.session ? settings_json(*report.session) : Json();
  json["file_bytes"] = report.file_bytes;
  json["parameters"] = report.before.constant_elements;
  json["parameter_bytes"] = report.before.constant_bytes;
  json["inputs"] = array_of(report.before.declared_inputs, description_json);
  json["outputs"] = array_of(report.before.declared_outputs, description_json);
  json["unsupported"] = array_of(report.unsupported, unsupported_json);
  json["before"] = outline_json(report.before, report.draws_graph);
  if (report.after) json["after"] = outline_json(*report.after, report.draws_graph);
  if (report.session) json["slow"] = array_of(slow_nodes(*report.session), assignment_json);
  if (report.run_error) json["plan_error"] = *report.run_error;
  if (report.run) {
    json["plan"] = {{"inputs", array_of(report.run->inputs, feed_json)},
                    {"operations", report.run->operations},
                    {"steps", array_of(report.run->inspection.steps, inspected_step_json)},
                    {"blocks", array_of(report.run->inspection.blocks, block_json)}};
  }
  return json;
}

Json divergence_json(const Divergence& divergence) {
  Json json = divergence.op.empty() ? Json{{"name", divergence.name}}
                                    : Json{{"node", divergence.name}, {"op", divergence.op}};
  json["shape"] = divergence.shape;
  json["same_bits"] = divergence.has_same_bits;
  json["error"] = divergence.error;
  json["snr_db"] = divergence.snr_db;
  return json;
}

Json json_of(const CompareReport& report) {
  const Divergence* first = report.first_parting();
  Json json = {{"agree", report.outputs_agree()},
               {"first", first ? divergence_json(*first) : Json()},
               {"outputs", array_of(report.outputs, divergence_json)},
               {"steps", array_of(report.steps, divergence_json)},
               {"unpaired_steps", report.unpaired_steps}};
  if (!report.made_up.empty()) json["made_up"] = array_of(report.made_up, feed_json);
  for (const auto& [model, session] : report.sides) {
    json["sides"].push_back(settings_json(session));
    json["sides"].back()["model"] = model;
  }
  return json;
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

std::string line_of(const Json& json) {
  // Pure ASCII is safe on a terminal too.
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string as_json(const Report& report) {
  const Json json = std::visit([](const auto& kind) { return json_of(kind); }, report);
  return json.is_null() ? "" : line_of(json);
}

std::string as_json(const StreamLine& line) {
  Json json = {{line.seconds ? "window" : "frame", line.index}};
  if (line.seconds) {
    json["start"] = line.seconds->first;
    json["end"] = line.seconds->second;
  }
  add_findings(line.findings, json);
  return line_of(json);
}

}  // namespace twinfer::cli
