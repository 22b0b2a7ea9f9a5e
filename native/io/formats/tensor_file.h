// A file in any of the formats that an input may have.
#pragma once

#include <functional>

#include "engine/api/twinfer.h"
#include "native/io/formats/recording.h"
#include "native/io/media_options.h"

namespace twinfer::cli {

struct Photo {
  media::Image image;
  media::Placement placement;
};

/// An input, and the photo that it was made from, if any.
struct FileInput {
  Tensor tensor;
  std::shared_ptr<const Photo> photo;
};

/// Its errors give the cause alone, without the path.
struct TensorFile {
  /// Of the tensors in an archive or a JSON object. Absent if the file is one tensor.
  std::optional<std::vector<std::string>> names;
  /// Reads one tensor, once. Where the format has no type or layout, it takes those of `wanted`.
  std::function<FileInput(size_t index, const TensorDescription& wanted)> read;
  Medium medium = Medium::tensors;
};

/// Knows the format by the file's first bytes where it can, so that a pipe works too.
TensorFile open_tensor_file(const Runtime& runtime, const std::string& path,
                            const MediaOptions& options);

/// For a WAV or FLAC file. Null for one whose format is unknown, and throws for any other.
std::unique_ptr<SoundDecoder> open_sound(const std::shared_ptr<File>& file);

FileInput input_from_photo(const Runtime& runtime, media::Image image,
                           const TensorDescription& wanted, const media::ImageOptions& options);

struct SkippedFile {
  std::string path;
  std::string reason;
};

struct InputFolder {
  std::vector<std::string> paths;  // In the order of their names' bytes.
  std::set<Medium> media;          // Those that they hold.
  std::vector<SkippedFile> skipped;
};

/// Takes the files that are named like inputs, or begin like a photo or a recording that it can
/// read. Throws, with the path, if there are none.
InputFolder list_inputs(const std::string& folder);

/// The same, and warns of each file that it skips.
std::vector<std::string> tensor_files_in(const std::string& folder);

}  // namespace twinfer::cli
