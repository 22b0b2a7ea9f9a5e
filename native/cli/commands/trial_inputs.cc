#include "native/cli/commands/trial_inputs.h"

#include <algorithm>

namespace twinfer::cli {

TrialInputs::TrialInputs(const Runtime& runtime, const Session& session,
                         const Arguments& arguments) {
  const InputReader reader(runtime, session, arguments.image);
  all = reader.read(reader.parse(arguments.inputs));
  arguments.image.require_use(reader.media_read());
  const auto is_scalar = [](const Feeds::value_type& feed) { return feed.second.shape().empty(); };
  if (!std::ranges::all_of(all, is_scalar) && arguments.shapes.empty()) return;

  std::vector<TensorDescription> missing = session.inputs();
  std::erase_if(missing, [&](const TensorDescription& input) { return has_feed(all, input.name); });
  made_up = make_up_inputs(runtime, missing, arguments.shapes);
  all.insert(all.end(), made_up.begin(), made_up.end());
}

}  // namespace twinfer::cli
