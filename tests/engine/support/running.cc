#include "tests/engine/support/running.h"

#include "engine/api/experimental/trace.h"

namespace twinfer::test {

const Runtime& shared_runtime() {
  static const Runtime runtime;
  return runtime;
}

Session load(const Model& model, const SessionOptions& options) {
  return shared_runtime().load_bytes(model.bytes(), options);
}

Bindings bind_feeds(const Session& session, const std::vector<Feed>& feeds) {
  Bindings bindings = session.create_bindings();
  for (const auto& [name, array] : feeds) bindings.set(name, array.to_tensor(shared_runtime()));
  return bindings;
}

std::vector<Array> run(const Session& session, const std::vector<Feed>& feeds) {
  Bindings bindings = bind_feeds(session, feeds);
  session.run(bindings);
  std::vector<Array> outputs;
  for (const TensorDescription& output : session.outputs()) {
    outputs.push_back(Array::copy_of(bindings.get(output.name)));
  }
  return outputs;
}

std::vector<Array> run(const Model& model, const SessionOptions& options) {
  return run(load(model, options), model.feeds());
}

std::string steps_of(const Model& model) {
  const Session session = load(model, {.threads = 1});
  Bindings bindings = bind_feeds(session, model.feeds());
  std::string steps;
  for (const experimental::TracedStep& step : experimental::run_traced(session, bindings)) {
    steps += (steps.empty() ? "" : " ") + step.op;
  }
  return steps;
}

std::vector<SessionOptions> every_kernel_table() {
  Model trivial;
  trivial.output(trivial.op("Relu", {trivial.input({1})}));
  std::vector<SessionOptions> tables;
  for (const std::string& name : shared_runtime().instruction_sets()) {
    // Such as "neon-dot" has the float kernels of "neon". The other variants of that differ only
    // in their fused products.
    const bool is_variant = name.find('-') != std::string::npos;
    if (is_variant && (!name.starts_with("neon") || name == "neon-dot")) continue;
    const SessionOptions best{.threads = 1, .instruction_set = name};
    if (load(trivial, best).arithmetic() == Arithmetic::fused) tables.push_back(best);
    if (!is_variant)
      tables.push_back({.threads = 1, .reproducible = true, .instruction_set = name});
  }
  return tables;
}

std::string describe(const Session& session) {
  return std::string(session.backend()) + ' ' + std::string(session.instruction_set()) + ' ' +
         std::string(name_of(session.arithmetic())) + ", " + std::to_string(session.threads()) +
         " threads";
}

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return std::string(name_of(error.code())) + ": " + error.what();
  }
  return "no error";
}

}  // namespace twinfer::test
