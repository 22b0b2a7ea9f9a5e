#pragma once

#include "media/model_hints.h"
#include "native/cli/findings.h"
#include "native/cli/output_options.h"
#include "native/io/input_files.h"

namespace twinfer::cli {

/// The inputs of one run, and the first photo among them.
struct RunInputs {
  Feeds feeds;
  std::shared_ptr<const Photo> photo;
};

/// Makes of a run's outputs what the options ask for: values, classes, boxes, text and files.
class OutputReader {
 public:
  /// Throws if the options contradict each other or the model.
  OutputReader(const Runtime& runtime, const Session& session, OutputOptions options,
               MediaOptions inputs);

  /// Throws if an option applies to none of these kinds of input, nor to an output.
  void set_input_media(const std::set<Medium>& given);

  /// With `file_name`, that of one input in a folder, each path in the options is a folder.
  [[nodiscard]] Findings read(const Bindings& bindings, const RunInputs& inputs,
                              const std::string& file_name = "") const;

 private:
  using Arrays = std::vector<media::Array>;

  [[nodiscard]] std::vector<OutputSummary> summarize(const Bindings& bindings) const;
  [[nodiscard]] Arrays chosen_arrays(const Bindings& bindings) const;
  void rank(const Bindings& bindings, const Arrays& arrays,
            const std::optional<media::Placement>& placement, Findings& findings) const;
  void transcribe(const Arrays& arrays, Findings& findings) const;
  [[nodiscard]] std::vector<LabelledBox> label(const media::Detections& detections) const;
  [[nodiscard]] const media::Array& only_fitting(const Arrays& arrays,
                                                 bool (*fits)(const media::Array&),
                                                 const char* what) const;

  Runtime runtime_;
  Session session_;
  OutputOptions options_;
  MediaOptions inputs_;
  media::ModelHints hints_;
  std::vector<std::string> labels_;
  std::vector<std::string> vocabulary_;
  std::optional<int> sound_rate_;
};

}  // namespace twinfer::cli
