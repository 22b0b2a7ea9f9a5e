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

/// How the first wrong output differs, or nothing.
std::string check_data_set(const Runtime& runtime, const Session& session, const fs::path& folder,
                           const Tolerance& tolerance) {
  const auto read = [&](const char* side, size_t index) {
    return experimental::load_tensor_file(runtime, folder / (side + std::to_string(index) + ".pb"));
  };
  Bindings bindings = session.create_bindings();
  size_t index = 0;
  for (const TensorDescription& input : session.inputs())
    bindings.set(input.name, read("input_", index++));
  session.run(bindings);

  index = 0;
  for (const TensorDescription& output : session.outputs()) {
    Tolerance allowed = tolerance;
    if (output.type == ElementType::bfloat16)
      allowed.relative = std::max(allowed.relative, kLeastBfloat16Relative);
    const std::string fault =
        difference(bindings.get(output.name), read("output_", index++), allowed);
    if (!fault.empty())
      return folder.filename().native() + ": output " + in_quotes(output.name) + ": " + fault;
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
