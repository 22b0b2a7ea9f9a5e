#include "media/model_hints.h"
#include "native/cli/commands/commands.h"

namespace twinfer::cli {

Arguments with_checked_samples(Arguments arguments) {
  const std::set<Medium> given =
      arguments.samples ? list_inputs(*arguments.samples).media : std::set<Medium>();
  arguments.image.require_use(given);
  if (given.contains(Medium::recording)) {
    const ModelMetadata metadata =
        experimental::outline_file(Runtime(), arguments.model.value()).metadata;
    arguments.image.model_sample_rate = media::hints_in(metadata.properties).sample_rate;
  }
  return arguments;
}

}  // namespace twinfer::cli
