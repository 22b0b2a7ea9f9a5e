// A file in any of the formats that an input may have.
#pragma once

#include <functional>

#include "engine/api/twinfer.h"
#include "native/io/formats/image.h"

namespace twinfer::cli {

/// Its errors give the cause alone, without the path.
struct TensorFile {
  /// Of the tensors in an archive or a JSON object. Absent if the file is one tensor.
  std::optional<std::vector<std::string>> names;
  /// Reads one tensor, once. Where the format has no type or layout, it takes those of `wanted`.
  std::function<Tensor(size_t index, const TensorDescription& wanted)> read;
};

/// Knows the format by the file's first bytes where it can, so that a pipe works too.
TensorFile open_tensor_file(const Runtime& runtime, const std::string& path,
                            const ImageOptions& image_options);

/// The files of a folder that are named like inputs, in the order of their names' bytes. Throws,
/// with the path, if there are none.
std::vector<std::string> tensor_files_in(const std::string& folder);

}  // namespace twinfer::cli
