#include "native/cli/reports/text.h"

#include <cstdio>

#include "native/cli/made_up_inputs.h"

namespace twinfer::cli {
namespace {

std::string description_table(const char* heading, const std::vector<TensorDescription>& tensors) {
  std::vector<Row> rows;
  rows.reserve(tensors.size());
  for (const TensorDescription& tensor : tensors) {
    rows.push_back({tensor.name, std::string(name_of(tensor.type)), declared_shape(tensor)});
  }
  return table({{heading}, {"type"}, {"shape"}}, rows);
}

std::string word_line(const char* heading, const std::vector<std::string>& words) {
  std::string text = heading;
  for (const std::string& word : words) text += " " + word;
  return text + "\n";
}

std::string text_of(const ModelReport& report) {
  // An alphabet may have thousands of letters.
  constexpr size_t kMostShownBytes = 60;
  std::vector<Row> rows;
  rows.reserve(report.metadata.properties.size());
  for (const auto& [key, value] : report.metadata.properties)
    rows.push_back({key, value.size() <= kMostShownBytes
                             ? value
                             : "(" + counted(value.size(), "byte") + ", in --json)"});
  return signature_tables(report.inputs, report.outputs) +
         (rows.empty() ? "" : "\n" + table({{"metadata"}, {"value"}}, rows));
}

std::string text_of(const MachineReport& report) {
  const experimental::MachineDescription& machine = report.machine;
  const std::string cpu = machine.cpu.empty() ? "" : printable(machine.cpu) + ", ";
  return "twinfer " TWINFER_VERSION "\n" +
         word_line("instruction sets, best first:", report.instruction_sets) + "cpu: " + cpu +
         machine.architecture + ", " + counted(static_cast<size_t>(machine.cores), "core") + "\n" +
         word_line("features:", machine.features) + "by default: " + report.instruction_sets[0] +
         " kernels, " + std::string(name_of(machine.arithmetic)) + " arithmetic, " +
         counted(static_cast<size_t>(machine.threads), "thread") + "\n";
}

std::string text_of(const NodesReport& report) {
  if (!report.unsupported.empty()) return unsupported_table(report.unsupported);
  std::vector<Row> rows;
  rows.reserve(report.nodes.size());
  for (const NodeAssignment& node : report.nodes)
    rows.push_back({node.backend, node.op, node.node});
  return table({{"backend"}, {"op"}, {"node"}}, rows);
}

std::string text_of(const StreamReport&) { return ""; }

std::string text_of(const PrepareReport& report) {
  return "wrote " + printable(report.file) + ", " + std::to_string(report.bytes) + " bytes\n";
}

std::string text_of(const CheckReport& report) {
  std::string text;
  for (const auto& [folder, verdict, cause] : report.cases) {
    if (verdict == Verdict::passed) continue;
    text += kVerdictNames[static_cast<size_t>(verdict)];
    text += ' ' + printable(folder) + ": " + printable(cause) + "\n";
  }
  for (size_t i = 0; i < kVerdictNames.size(); ++i) {
    text += (i > 0 ? ", " : "") + std::to_string(report.count(static_cast<Verdict>(i))) + " " +
            kVerdictNames[i];
  }
  return text + "\n";
}

}  // namespace

std::string decimal(double number, int places) {
  char text[32];
  std::snprintf(text, sizeof text, "%.*f", places, number);
  return text;
}

std::string quantity(double number, const std::string& unit) {
  constexpr std::array kPrefixes{"", "k", "M", "G", "T"};
  size_t power = 0;
  for (; number >= 999.5 && power + 1 < kPrefixes.size(); ++power) number /= 1000;
  const int places = power == 0 || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;
  const std::string suffix = kPrefixes[power] + unit;
  return decimal(number, places) + (suffix.empty() ? "" : " " + suffix);
}

std::string byte_count(std::uint64_t bytes) { return quantity(static_cast<double>(bytes), "B"); }

std::string settings_of(const Session& session) {
  return std::string(session.backend()) + " backend, " + std::string(session.instruction_set()) +
         ", " + std::string(name_of(session.arithmetic())) + " arithmetic, " +
         counted(static_cast<size_t>(session.threads()), "thread");
}

std::string made_up_line(const Feeds& made_up) {
  return made_up.empty() ? "" : "made up " + describe_feeds(made_up) + "\n";
}

std::string signature_tables(const std::vector<TensorDescription>& inputs,
                             const std::vector<TensorDescription>& outputs) {
  return description_table("input", inputs) + "\n" + description_table("output", outputs);
}

std::string unsupported_table(const std::vector<UnsupportedNode>& nodes) {
  std::vector<Row> rows;
  rows.reserve(nodes.size());
  for (const auto& [name, op, reason] : nodes) rows.push_back({name, op, reason});
  return table({{"unsupported"}, {"op"}, {"reason"}}, rows);
}

std::string as_text(const Report& report) {
  return std::visit([](const auto& kind) { return text_of(kind); }, report);
}

}  // namespace twinfer::cli
