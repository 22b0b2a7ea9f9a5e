// Runs folders in ONNX's test-case layout: model.onnx, and test_data_set_N/{input,output}_K.pb.
#include <algorithm>
#include <filesystem>

#include "engine/api/experimental/conformance.h"
#include "native/cli/commands/commands.h"
#include "native/io/formats/json_file.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

namespace fs = std::filesystem;

// As in ONNX's own runner.
constexpr Tolerance kTolerance{.absolute = 1e-7, .relative = 1e-3};
constexpr double kLeastBfloat16Relative = 0x1p-6;

std::vector<fs::path> folders_in(const fs::path& folder) {
  std::vector<fs::path> folders = list_folder(folder);
  std::error_code ignored;
  std::erase_if(folders, [&](const fs::path& path) { return !fs::is_directory(path, ignored); });
  return folders;
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::vector<fs::path> cases_in(const fs::path& folder) {
  if (is_file(folder / "model.onnx")) return {folder};
  std::vector<fs::path> cases = folders_in(folder);
  std::erase_if(cases, [](const fs::path& path) { return !is_file(path / "model.onnx"); });
  if (cases.empty()) {
    throw Error(ErrorCode::io,
                "neither " + in_quotes(folder.native()) + " nor a folder in it has a model.onnx");
  }
  return cases;
}

Tolerance tolerance_of(const fs::path& file) try {
  if (!is_file(file)) return kTolerance;
  const auto json = parse_json(File::open(file).read_rest());
  return {json.value("atol", kTolerance.absolute), json.value("rtol", kTolerance.relative)};
} catch (const std::exception& error) {
  throw Error(ErrorCode::invalid_input, "file " + in_quotes(file.native()) + ": " + error.what());
}

using Tensors = std::optional<std::vector<Tensor>>;

std::string output_difference(const Bindings& bindings, const Placeholder& output,
                              const Tensors& expected, Tolerance allowed) {
  if (bindings.contains(output) != expected.has_value())
    return expected ? "it is an empty optional" : "it is not an empty optional";
  if (!expected) return {};
  const TensorDescription description = output.description();
  const std::vector<Tensor> actual = description.kind == ValueKind::sequence
                                         ? bindings.get_sequence(output)
                                         : std::vector{bindings.get(output)};
  if (actual.size() != expected->size())
    return "it has " + std::to_string(actual.size()) + " tensors, not " +
           std::to_string(expected->size());
  if (description.type == ElementType::bfloat16)
    allowed.relative = std::max(allowed.relative, kLeastBfloat16Relative);
  for (size_t i = 0; i < actual.size(); ++i) {
    std::string fault = difference(actual[i], (*expected)[i], allowed);
    if (!fault.empty()) return fault;
  }
  return {};
}

/// How the first wrong output differs, or nothing.
std::string check_data_set(const Runtime& runtime, const Session& session, const fs::path& folder,
                           const Tolerance& tolerance) {
  const auto read = [&](const char* side, size_t index, const TensorDescription& description) {
    if (description.kind >= ValueKind::map)
      throw Error(ErrorCode::unsupported,
                  in_quotes(description.name) + " has maps, whose files are not read");
    return experimental::load_value_file(runtime, folder / (side + std::to_string(index) + ".pb"),
                                         description);
  };
  Bindings bindings = session.create_bindings();
  size_t index = 0;
  for (const TensorDescription& input : session.inputs()) {
    const Tensors given = read("input_", index++, input);
    if (!given) continue;
    input.kind == ValueKind::sequence ? bindings.set_sequence(input.name, *given)
                                      : bindings.set(input.name, given->front());
  }
  session.run(bindings);

  index = 0;
  for (const Placeholder& output : session.placeholders()) {
    if (output.role() != Placeholder::Role::output) continue;
    const std::string fault = output_difference(
        bindings, output, read("output_", index++, output.description()), tolerance);
    if (!fault.empty())
      return folder.filename().native() + ": output " + in_quotes(output.name()) + ": " + fault;
  }
  return {};
}

CaseResult check_case(const Runtime& runtime, const fs::path& folder,
                      const SessionOptions& options) try {
  const Session session = runtime.load_file(folder / "model.onnx", options);
  std::vector<fs::path> sets = folders_in(folder);
  std::erase_if(sets, [](const fs::path& path) {
    return !path.filename().native().starts_with("test_data_set_");
  });
  if (sets.empty()) return {folder, Verdict::failed, "it has no test_data_set_ folder"};
  const Tolerance tolerance = tolerance_of(folder / "data.json");
  for (const fs::path& set : sets) {
    const std::string fault = check_data_set(runtime, session, set, tolerance);
    if (!fault.empty()) return {folder, Verdict::wrong, fault};
  }
  return {folder, Verdict::passed};
} catch (const Error& error) {
  if (error.code() == ErrorCode::invalid_argument) throw;
  return {folder, error.code() == ErrorCode::unsupported ? Verdict::refused : Verdict::failed,
          error.what()};
}

}  // namespace

Report check_command(const Arguments& arguments) {
  std::vector<fs::path> cases;
  for (const std::string& folder : arguments.case_folders)
    std::ranges::copy(cases_in(folder), std::back_inserter(cases));
  const Runtime runtime;
  CheckReport report;
  for (const fs::path& folder : cases)
    report.cases.push_back(check_case(runtime, folder, arguments.session));
  return report;
}

}  // namespace twinfer::cli
