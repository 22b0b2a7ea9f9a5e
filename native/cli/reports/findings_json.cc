#include <cmath>

#include "native/cli/reports/json.h"

namespace twinfer::cli {
namespace {

Json class_json(const RankedClass& each) {
  Json json = {{"class", each.index}, {"score", each.score}, {"probability", each.probability}};
  if (each.label) json["label"] = *each.label;
  return json;
}

Json class_row_json(const std::vector<RankedClass>& row) { return array_of(row, class_json); }

Json number_json(const Printed& number) {
  return std::visit([](const auto& value) { return Json(value); }, number);
}

Json output_json(const OutputSummary& output) {
  Json json = {{"name", output.name},
               {"type", name_of(output.type)},
               {"shape", output.shape},
               {"fingerprint", output.fingerprint}};
  if (output.values) json["values"] = array_of(*output.values, number_json);
  if (output.file) json["file"] = *output.file;
  if (output.top) json["top"] = array_of(*output.top, class_row_json);
  if (output.text) json["text"] = *output.text;
  return json;
}

Json box_json(const LabelledBox& found) {
  const auto rounded = [](double value) { return std::round(value * 1e4) / 1e4; };
  const media::Box& box = found.box;
  Json json = {{"class", box.class_index},    {"score", rounded(box.score)},
               {"left", rounded(box.left)},   {"top", rounded(box.top)},
               {"right", rounded(box.right)}, {"bottom", rounded(box.bottom)}};
  if (found.label) json["label"] = *found.label;
  return json;
}

}  // namespace

void add_findings(const Findings& findings, Json& json) {
  json["outputs"] = array_of(findings.outputs, output_json);
  if (findings.boxes) json["boxes"] = array_of(*findings.boxes, box_json);
  if (!findings.files.empty()) json["files"] = findings.files;
}

}  // namespace twinfer::cli
