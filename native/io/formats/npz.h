#pragma once

#include "native/io/formats/tensor_file.h"

namespace twinfer::cli {

/// A zip archive of .npy files, from numpy.savez or numpy.savez_compressed.
TensorFile open_npz(const Runtime& runtime, const std::string& path);

}  // namespace twinfer::cli
