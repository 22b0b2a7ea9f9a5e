// Dense layers that pack their weights as they run, against those that pack them as they load.
#include <gtest/gtest.h>

#include "engine/api/model_source.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

/// With its weights in memory, as the quantizer has them.
Session load_unpacked(const Model& model, const SessionOptions& options) {
  const auto graph = std::make_shared<engine::InlineGraph>(
      engine::ApiAccess::unwrap(shared_runtime()), engine::resolved(shared_runtime(), options));
  graph->pack_only({0, 0});
  const std::vector<std::byte> file = model.bytes();
  engine::with_model(shared_runtime(), engine::source_of(file), options,
                     [&](engine::StoredModel& stored) {
                       for (const auto& value : stored.graph.values) {
                         if (value->loader) value->info.constant = value->read();
                       }
                       graph->load(std::move(stored));
                     });
  return engine::ApiAccess::wrap(engine::SessionState{graph});
}

void expect_same_bits(int64_t rows, int64_t depth, int64_t columns) {
  Model m;
  const Name x = m.input({rows, depth});
  const Name biased =
      m.op("Gemm", {x, m.weights({columns, depth}), m.weights({columns})}, {{"transB", 1}});
  m.output(m.op("Relu", {m.op("Add", {biased, m.input({rows, columns})})}));
  const Name product = m.op("MatMul", {x, m.weights({depth, columns})});
  m.output(m.op("Mul", {m.op("Tanh", {product}), m.weights({columns})}));
  for (SessionOptions options : every_kernel_table()) {
    options.threads = 3;
    const Session packed = load(m, options);
    const Session unpacked = load_unpacked(m, options);
    EXPECT_EQ(run(unpacked, m.feeds()), run(packed, m.feeds()))
        << describe(packed) << ", " << rows << " by " << columns;
    EXPECT_LE(unpacked.memory().weight_bytes, packed.memory().weight_bytes / 8);
  }
}

TEST(UnpackedDense, GivesTheSameBits) {
  for (const int64_t rows : {1, 7}) {
    for (const int64_t columns : {5, 384, 385, 803}) expect_same_bits(rows, 150, columns);
  }
  expect_same_bits(150, 33, 401);
}

}  // namespace
}  // namespace twinfer::test
