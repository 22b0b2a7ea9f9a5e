#include "native/input_files.h"

#include <set>

#include "native/npy.h"
#include "native/terminal.h"

namespace twinfer::cli {
namespace {

// Both a name and a path may hold "=", so the model's own names decide where the name ends.
std::string name_in(const std::string& input, const std::vector<Placeholder>& wanted) {
  std::string name = input.substr(0, input.find('='));
  for (const Placeholder& candidate : wanted) {
    if (candidate.name().size() > name.size() && input.starts_with(candidate.name() + '=')) {
      name = candidate.name();
    }
  }
  return name;
}

Tensor read_input(const Runtime& runtime, const std::string& name, const std::string& path) {
  try {
    File file = File::open(path);
    return read_npy(runtime, file);
  } catch (const Error& error) {
    throw Error(error.code(), "cannot read input " + in_quotes(name) + " from " + in_quotes(path) +
                                  ": " + error.what());
  }
}

}  // namespace

Bindings bind_input_files(const Runtime& runtime, const Session& session,
                          const std::vector<std::string>& inputs) {
  const std::vector<Placeholder> wanted = session.placeholders();
  Bindings bindings = session.create_bindings();
  std::set<std::string> given;
  for (const std::string& input : inputs) {
    const std::string name = name_in(input, wanted);
    if (!given.insert(name).second) {
      throw Error(ErrorCode::invalid_argument, "input " + in_quotes(name) + " is given twice");
    }
    if (session.placeholder(name).role() == Placeholder::Role::output) {
      throw Error(ErrorCode::invalid_input,
                  in_quotes(name) + " is an output of the model, not an input");
    }
    bindings.set(name, read_input(runtime, name, input.substr(name.size() + 1)));
  }
  return bindings;
}

}  // namespace twinfer::cli
