// The files that a run writes.
#pragma once

#include <list>

#include "native/cli/findings.h"
#include "native/cli/staged_file.h"

namespace twinfer::cli {

/// No file appears or changes until all are written in full.
class OutputFiles {
 public:
  void add(const std::string& path, std::string_view bytes);
  /// A .npy file for each output, in `folder`, which it creates. Sets each one's `file`.
  void add_tensors(const std::string& folder, const Bindings& bindings,
                   std::vector<OutputSummary>& outputs);
  void publish();

 private:
  std::list<StagedFile> files_;
};

/// With its parents, unless it exists.
void create_folder(const std::string& folder);

}  // namespace twinfer::cli
