#include <filesystem>

#include "native/cli/commands/commands.h"
#include "native/cli/output_files.h"
#include "native/cli/staged_file.h"
#include "native/io/formats/labels.h"
#include "native/io/formats/tensor_file.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

namespace fs = std::filesystem;

constexpr int kDefaultTop = 5;

class Runner {
 public:
  explicit Runner(const Arguments& arguments)
      : arguments_(arguments),
        labels_(arguments.labels ? read_labels(*arguments.labels) : std::vector<std::string>()),
        session_(runtime_.load_file(arguments.model.value(), arguments.session)),
        reader_(runtime_, session_, arguments.image) {}

  [[nodiscard]] Report run() const {
    std::vector<InputFile> files = reader_.parse(arguments_.inputs);
    const auto folder = std::ranges::find_if(files, [](const InputFile& file) {
      std::error_code ignored;
      return fs::is_directory(file.path, ignored);
    });
    if (folder == files.end()) return run_once(reader_.read(files));
    const InputFile varying = std::move(*folder);
    files.erase(folder);
    return run_folder(varying, reader_.read(files));
  }

 private:
  [[nodiscard]] RunReport run_once(const Feeds& feeds) const {
    Bindings bindings = bind_feeds(session_, feeds);
    RunReport report{.session = session_};
    if (arguments_.trace) {
      report.steps = experimental::run_traced(session_, bindings);
    } else if (arguments_.profile) {
      run_profiled(session_, bindings, *arguments_.profile);
    } else {
      session_.run(bindings);
    }
    report.outputs = summarize(bindings);
    if (arguments_.output_folder) write(bindings, *arguments_.output_folder, report.outputs);
    return report;
  }

  /// One bad file does not stop the rest, but a bad option or a full disk does.
  [[nodiscard]] FolderReport run_folder(const InputFile& folder, const Feeds& shared) const {
    if (arguments_.trace || arguments_.profile)
      throw Error(ErrorCode::invalid_argument, "--trace and --profile take one run, not a folder");
    const std::vector<std::string> paths = tensor_files_in(folder.path);
    FolderReport report{session_};
    Progress progress(arguments_.progress);
    for (size_t i = 0; i < paths.size(); ++i) {
      progress.update("running", i, paths.size());
      FileResult& result = report.results.emplace_back(FileResult{paths[i]});
      std::optional<Bindings> bindings;
      try {
        Feeds feeds = shared;
        reader_.read({folder.name, paths[i]}, feeds);
        session_.run(bindings.emplace(bind_feeds(session_, feeds)));
      } catch (const Error& error) {
        if (error.code() == ErrorCode::invalid_argument) throw;
        result.error = error;
        continue;
      }
      result.outputs = summarize(*bindings);
      if (arguments_.output_folder)
        write(*bindings, *arguments_.output_folder / fs::path(paths[i]).filename(), result.outputs);
    }
    progress.update("running", paths.size(), paths.size());
    return report;
  }

  [[nodiscard]] std::vector<OutputSummary> summarize(const Bindings& bindings) const {
    std::vector<OutputSummary> outputs;
    bool wants_ranking = arguments_.labels || arguments_.top;
    std::string shapes;
    for (const TensorDescription& output : session_.outputs()) {
      const Tensor tensor = bindings.get(output.name);
      outputs.push_back({output.name,
                         tensor.type(),
                         {tensor.shape().begin(), tensor.shape().end()},
                         fingerprint(tensor)});
      shapes += (shapes.empty() ? "" : ", ") + shape_text(tensor.shape());
      const size_t classes = class_count(tensor);
      if (!wants_ranking || (labels_.empty() ? classes < 2 : classes != labels_.size())) continue;
      outputs.back().top = rank_classes(runtime_, tensor, labels_,
                                        static_cast<size_t>(arguments_.top.value_or(kDefaultTop)));
      wants_ranking = false;
    }
    if (wants_ranking) {
      const std::string classes = labels_.empty()
                                      ? "each of several classes"
                                      : "each of the " + counted(labels_.size(), "label") + " in " +
                                            in_quotes(*arguments_.labels);
      reject_contents("no output has a score for " + classes + "; their shapes are " + shapes);
    }
    return outputs;
  }

  static void write(const Bindings& bindings, const std::string& folder,
                    std::vector<OutputSummary>& outputs) {
    std::vector<std::string> names(outputs.size());
    std::ranges::transform(outputs, names.begin(), &OutputSummary::name);
    const std::vector<std::string> paths = write_output_files(folder, bindings, names);
    for (size_t i = 0; i < paths.size(); ++i) outputs[i].file = paths[i];
  }

  const Arguments& arguments_;
  Runtime runtime_;
  std::vector<std::string> labels_;
  Session session_;
  InputReader reader_;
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
