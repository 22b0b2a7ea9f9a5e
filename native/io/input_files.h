// The files that --input and --samples name, matched with a model's inputs.
#pragma once

#include <string>
#include <vector>

#include "engine/api/twinfer.h"
#include "native/io/formats/tensor_file.h"

namespace twinfer::cli {

using Feeds = std::vector<std::pair<std::string, Tensor>>;

struct InputFile {
  std::optional<std::string> name;
  std::string path;
};

class InputReader {
 public:
  InputReader(const Runtime& runtime, const Session& session, MediaOptions options);
  InputReader(const Runtime& runtime, std::vector<TensorDescription> inputs, MediaOptions options);

  /// Each word is NAME=FILE, NAME=VALUE or FILE. Those with names come first in the result.
  [[nodiscard]] std::vector<InputFile> parse(const std::vector<std::string>& words) const;

  /// Adds a file's tensors. One with no name goes to the only input that has none yet. Gives the
  /// photo, if the file is one.
  std::shared_ptr<const Photo> read(const InputFile& file, Feeds& feeds) const;
  [[nodiscard]] Feeds read(const std::vector<InputFile>& files) const;

  [[nodiscard]] const TensorDescription& input_for(const InputFile& file, const Feeds& feeds) const;
  /// With the model's sample rate.
  [[nodiscard]] const MediaOptions& options() const { return options_; }
  /// Of the files that it has read.
  [[nodiscard]] const std::set<Medium>& media_read() const { return media_read_; }

 private:
  /// Which of a file's tensors goes to which input.
  struct Match {
    size_t index;
    const TensorDescription* input;
  };

  [[nodiscard]] const TensorDescription* find(std::string_view name) const;
  [[nodiscard]] TensorFile open(const InputFile& file) const;
  void warn_of_unused(const InputFile& file, const std::vector<std::string>& names,
                      const std::vector<Match>& matches) const;
  [[nodiscard]] std::vector<Match> match(const InputFile& file,
                                         const std::optional<std::vector<std::string>>& names,
                                         const Feeds& feeds) const;
  [[nodiscard]] std::string listed_inputs() const;

  Runtime runtime_;
  /// Those that a run needs, and then the initializers that it may override.
  std::vector<TensorDescription> inputs_;
  size_t needed_count_;
  MediaOptions options_;
  mutable std::set<Medium> media_read_;
  /// Each is named once, though every file of a folder may have it.
  mutable std::set<std::string> unused_names_;
};

/// Gives what `work` gives, or its error with the input and the path before it.
template <class Work>
auto reading(const std::optional<std::string>& name, const std::string& path, Work work) try {
  return work();
} catch (const Error& error) {
  const std::string input = name ? "input " + media::in_quotes(*name) + " from " : "";
  throw Error(error.code(), "cannot read " + input + media::in_quotes(path) + ": " + error.what());
}

bool has_feed(const Feeds& feeds, std::string_view name);
Bindings bind_feeds(const Session& session, const Feeds& feeds);

/// Reads each [NAME=]FILE of `inputs`, and binds it.
Bindings bind_input_files(const Runtime& runtime, const Session& session,
                          const std::vector<std::string>& inputs);

}  // namespace twinfer::cli
