#pragma once

#include <string>
#include <vector>

namespace twinfer::cli {

/// The names of a model's classes: one on each line that is not blank or, in a .json file, a list,
/// or an object whose keys are the classes' numbers. That object may be under "id2label".
std::vector<std::string> read_labels(const std::string& path);

/// As labels, but a line may be a space, or a token and its number, and a .json object may give
/// each token's number.
std::vector<std::string> read_vocabulary(const std::string& path);

}  // namespace twinfer::cli
