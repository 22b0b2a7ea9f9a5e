// The files that --input and --samples name, matched with a model's inputs.
#pragma once

#include <string>
#include <vector>

#include "engine/api/twinfer.h"
#include "native/io/formats/image.h"

namespace twinfer::cli {

using Feeds = std::vector<std::pair<std::string, Tensor>>;

struct InputFile {
  std::optional<std::string> name;
  std::string path;
};

class InputReader {
 public:
  InputReader(const Runtime& runtime, const Session& session, ImageOptions image_options);
  InputReader(const Runtime& runtime, std::vector<TensorDescription> inputs,
              ImageOptions image_options);

  /// Each word is NAME=FILE or FILE. Those with names come first in the result.
  [[nodiscard]] std::vector<InputFile> parse(const std::vector<std::string>& words) const;

  /// Adds a file's tensors. One with no name goes to the only input that has none yet.
  void read(const InputFile& file, Feeds& feeds) const;
  [[nodiscard]] Feeds read(const std::vector<InputFile>& files) const;

 private:
  /// Which of a file's tensors goes to which input.
  struct Match {
    size_t index;
    const TensorDescription* input;
  };

  [[nodiscard]] const TensorDescription* find(std::string_view name) const;
  [[nodiscard]] const TensorDescription& input_for(const InputFile& file, const Feeds& feeds) const;
  [[nodiscard]] std::vector<Match> match(const InputFile& file,
                                         const std::optional<std::vector<std::string>>& names,
                                         const Feeds& feeds) const;
  [[nodiscard]] std::string listed_inputs() const;

  Runtime runtime_;
  /// Those that a run needs, and then the initializers that it may override.
  std::vector<TensorDescription> inputs_;
  size_t needed_count_;
  ImageOptions image_options_;
};

bool has_feed(const Feeds& feeds, std::string_view name);
Bindings bind_feeds(const Session& session, const Feeds& feeds);

/// Reads each [NAME=]FILE of `inputs`, and binds it.
Bindings bind_input_files(const Runtime& runtime, const Session& session,
                          const std::vector<std::string>& inputs);

}  // namespace twinfer::cli
