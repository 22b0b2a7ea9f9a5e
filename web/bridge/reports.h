// The engine's options and reports as JavaScript values, which src/engine/module.ts declares.
//
// `Js` makes values with `text`, `number`, `flag`, `undefined`, `array` and `object`. It reads an
// object's fields with `text_at`, `number_at` and `flag_at`; a number that is absent is negative.
#pragma once

#include <array>

#include "engine/api/experimental/trace.h"
#include "web/bridge/model.h"

namespace twinfer::bridge {

template <class Js>
SessionOptions options_of(const Js& js, const typename Js::Value& settings) {
  const double seed = js.number_at(settings, "seed");
  const double memory_limit = js.number_at(settings, "memoryLimit");
  return {.threads = static_cast<int>(js.number_at(settings, "threads")),
          .reproducible = js.flag_at(settings, "reproducible"),
          .backend = js.text_at(settings, "backend"),
          .planner = js.text_at(settings, "planner") == "blob" ? MemoryPlanner::blob
                                                               : MemoryPlanner::offset,
          .max_sequence_length = static_cast<int64_t>(js.number_at(settings, "maxSequenceLength")),
          .overridable_initializers = js.flag_at(settings, "overridableInitializers"),
          .memory_limit = static_cast<size_t>(
              std::min<uint64_t>(static_cast<uint64_t>(memory_limit), SIZE_MAX)),
          .time_limit_ms = static_cast<int64_t>(js.number_at(settings, "timeLimit")),
          .winograd = js.flag_at(settings, "winograd"),
          .seed = seed >= 0 ? std::optional(static_cast<uint64_t>(seed)) : std::nullopt,
          .half = js.flag_at(settings, "half")};
}

template <class Js, class Texts>
auto texts_of(const Js& js, const Texts& texts) {
  return js.array(texts, [&](std::string_view each) { return js.text(each); });
}

template <class Js>
auto describe(const Js& js, const TensorDescription& tensor) {
  const auto size_or_name = [&](const Dimension& dimension) {
    return dimension.size ? js.number(*dimension.size) : js.text(dimension.name);
  };
  return js.object(
      {{"name", js.text(tensor.name)},
       {"type", js.text(name_of(tensor.type))},
       // A sequence of maps is given as the tensor of its values.
       {"isTensor", js.flag(tensor.kind != ValueKind::sequence && tensor.kind != ValueKind::map)},
       {"shape", tensor.shape ? js.array(*tensor.shape, size_or_name) : js.undefined()}});
}

template <class Js>
auto describe(const Js& js, const ModelMetadata& metadata) {
  const auto entry = [&](const auto& property) {
    return texts_of(js, std::array<std::string_view, 2>{property.first, property.second});
  };
  return js.object({{"producerName", js.text(metadata.producer_name)},
                    {"producerVersion", js.text(metadata.producer_version)},
                    {"domain", js.text(metadata.domain)},
                    {"graphName", js.text(metadata.graph_name)},
                    {"description", js.text(metadata.description)},
                    {"version", js.number(metadata.version)},
                    {"properties", js.array(metadata.properties, entry)}});
}

template <class Js>
auto describe(const Js& js, const Model& model) {
  const Session& session = model.session;
  const auto tensor = [&](const TensorDescription& each) { return describe(js, each); };
  const auto name = [&](const Placeholder& each) { return js.text(each.name()); };
  return js.object({{"inputs", js.array(session.inputs(), tensor)},
                    {"outputs", js.array(session.outputs(), tensor)},
                    {"names", js.array(model.placeholders, name)},
                    {"hasCaches", js.flag(experimental::has_caches(session))},
                    {"metadata", describe(js, session.metadata())},
                    {"arithmetic", js.text(name_of(session.arithmetic()))},
                    {"instructionSet", js.text(session.instruction_set())}});
}

template <class Js>
auto report_memory(const Js& js, const Model& model) {
  const MemoryUse use = model.session.memory();
  return js.object({{"weightBytes", js.number(use.weight_bytes)},
                    {"arenaBytes", js.number(use.arena_bytes)},
                    {"scratchBytes", js.number(use.scratch_bytes)},
                    {"peakLiveBytes", js.number(use.peak_live_bytes)}});
}

template <class Js>
auto report_assignments(const Js& js, const Model& model) {
  return js.array(model.session.assignments(), [&](const NodeAssignment& assignment) {
    return js.object({{"node", js.text(assignment.node)},
                      {"op", js.text(assignment.op)},
                      {"backend", js.text(assignment.backend)},
                      {"refusals", texts_of(js, assignment.refusals)},
                      {"isSlow", js.flag(assignment.is_slow())}});
  });
}

template <class Js>
auto end_trace(const Js& js, Model& model) {
  const std::string json = model.trace.value_or(Trace()).chrome_json();
  model.trace.reset();
  return js.object({{"json", js.text(json)}});
}

template <class Js>
auto report(const Js& js, const std::vector<UnsupportedNode>& nodes) {
  return js.array(nodes, [&](const UnsupportedNode& node) {
    return js.object(
        {{"node", js.text(node.name)}, {"op", js.text(node.op)}, {"reason", js.text(node.reason)}});
  });
}

template <class Js>
auto report(const Js& js, const std::vector<experimental::TracedStep>& steps) {
  return js.array(steps, [&](const experimental::TracedStep& step) {
    return js.object({{"node", js.text(step.node)},
                      {"op", js.text(step.op)},
                      {"shape", js.text(step.shape)},
                      {"fingerprint", js.text(step.fingerprint)},
                      {"milliseconds", js.number(step.milliseconds)}});
  });
}

}  // namespace twinfer::bridge
