// Text from the scores of a model trained with connectionist temporal classification.
#pragma once

#include <optional>

#include "media/array.h"

namespace twinfer::media {

/// Whether some axis has a score for each token, with or without a blank and a space.
bool fits_vocabulary(const Array& output, size_t tokens);

/// A text for each row of [batch, time, classes]: the best token of each step, without repeats and
/// blanks. `blank` is a class, or -1 for the last. It is needed unless the vocabulary names its
/// blank, or lacks both a blank and a space, as PaddleOCR's do.
std::vector<std::string> decode_ctc(const Array& output, std::vector<std::string> vocabulary,
                                    std::optional<int> blank);

}  // namespace twinfer::media
