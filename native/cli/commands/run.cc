#include <filesystem>

#include "native/cli/commands/commands.h"
#include "native/cli/output_reader.h"
#include "native/cli/staged_file.h"
#include "native/cli/stream.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

namespace fs = std::filesystem;

class Runner {
 public:
  explicit Runner(const Arguments& arguments)
      : arguments_(arguments),
        session_(runtime_.load_file(arguments.model.value(), arguments.session)),
        reader_(runtime_, session_, arguments.image),
        outputs_(runtime_, session_, arguments.outputs, reader_.options()) {}

  [[nodiscard]] Report run() {
    const StreamOptions& stream = arguments_.stream;
    if (stream.is_given()) {
      run_stream(runtime_, session_, arguments_, reader_, outputs_);
      return StreamReport{};
    }
    if (stream.raw || !stream.feed_back.empty() || !arguments_.shapes.empty())
      reject_options(
          "--raw, --feed-back and --shape are for a stream, and need --window or --frame");

    std::vector<InputFile> files = reader_.parse(arguments_.inputs);
    const auto folder = std::ranges::find_if(files, [](const InputFile& file) {
      std::error_code ignored;
      return fs::is_directory(file.path, ignored);
    });
    if (folder == files.end()) return run_once(read(files, {}));
    const InputFile varying = std::move(*folder);
    files.erase(folder);
    return run_folder(varying, read(files, {}));
  }

 private:
  /// The first photo of `files` takes the place of any in `inputs`.
  [[nodiscard]] RunInputs read(const std::vector<InputFile>& files, RunInputs inputs) const {
    std::shared_ptr<const Photo> first;
    for (const InputFile& file : files) {
      std::shared_ptr<const Photo> photo = reader_.read(file, inputs.feeds);
      if (!first) first = std::move(photo);
    }
    if (first) inputs.photo = first;
    return inputs;
  }

  [[nodiscard]] RunReport run_once(const RunInputs& inputs) {
    outputs_.set_input_media(reader_.media_read());
    Bindings bindings = bind_feeds(session_, inputs.feeds);
    RunReport report{.session = session_};
    if (arguments_.trace) {
      report.steps = experimental::run_traced(session_, bindings);
    } else if (arguments_.profile) {
      run_profiled(session_, bindings, *arguments_.profile);
    } else {
      session_.run(bindings);
    }
    report.findings = outputs_.read(bindings, inputs);
    return report;
  }

  /// One bad file does not stop the rest, but a bad option or a full disk does.
  [[nodiscard]] FolderReport run_folder(const InputFile& folder, const RunInputs& shared) {
    if (arguments_.trace || arguments_.profile)
      reject_options("--trace and --profile take one run, not a folder");
    auto [paths, given, skipped] = list_inputs(folder.path);
    given.insert(reader_.media_read().begin(), reader_.media_read().end());
    outputs_.set_input_media(given);
    FolderReport report{.session = session_, .skipped = std::move(skipped)};
    Progress progress(arguments_.progress);
    for (size_t i = 0; i < paths.size(); ++i) {
      progress.update("running", i, paths.size());
      FileResult& result = report.results.emplace_back(FileResult{paths[i]});
      RunInputs inputs;
      std::optional<Bindings> bindings;
      try {
        inputs = read({{folder.name, paths[i]}}, shared);
        if (arguments_.outputs.overlay && !inputs.photo) reject_contents("--overlay needs a photo");
        session_.run(bindings.emplace(bind_feeds(session_, inputs.feeds)));
      } catch (const Error& error) {
        if (error.code() == ErrorCode::invalid_argument) throw;
        result.error = error;
        continue;
      }
      result.findings = outputs_.read(*bindings, inputs, fs::path(paths[i]).filename());
    }
    progress.update("running", paths.size(), paths.size());
    return report;
  }

  const Arguments& arguments_;
  Runtime runtime_;
  Session session_;
  InputReader reader_;
  OutputReader outputs_;
};

}  // namespace

void run_profiled(const Session& session, Bindings& bindings, const std::string& path) {
  const Trace trace;
  session.run(bindings, {.trace = trace});
  const std::string json = trace.chrome_json();
  write_whole_file(path, std::as_bytes(std::span(json)));
}

Report run_command(const Arguments& arguments) { return Runner(arguments).run(); }

}  // namespace twinfer::cli
