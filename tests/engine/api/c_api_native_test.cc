#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <fstream>
#include <set>
#include <stdexcept>
#include <thread>
#include <utility>

#include "engine/api/c/handle_table.h"
#include "engine/api/c/status.h"
#include "engine/api/c/twinfer.h"
#include "onnx-ml.pb.h"
#include "tests/engine/support/model.h"

namespace twinfer::test {
namespace {

using Floats = std::array<float, 3>;

constexpr std::array<int64_t, 1> kThree = {3};
constexpr uint32_t kManaged = TWINFER_GRAPH_HOST_MANAGED;

/// Passes for this status, if the last error has `cause` in it.
testing::AssertionResult is(twinfer_status actual, twinfer_status expected,
                            std::string_view cause = {}) {
  const std::string_view message = twinfer_last_error();
  if (actual == expected && message.find(cause) != std::string_view::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << twinfer_status_name(actual) << ": " << message;
}

#define EXPECT_OK(call) EXPECT_TRUE(is(call, TWINFER_OK))
#define EXPECT_STATUS(call, ...) EXPECT_TRUE(is(call, __VA_ARGS__))

template <class Struct>
Struct sized() {
  return {.struct_size = sizeof(Struct)};
}

twinfer_tensor tensor_of(const std::string& name, Floats& floats) {
  return {sizeof(twinfer_tensor), name.c_str(),  TWINFER_FLOAT32, 1,
          kThree.data(),          floats.data(), sizeof floats};
}

twinfer_request request_of(const twinfer_tensor& input, const twinfer_tensor& output) {
  return {sizeof(twinfer_request), &input, 1, &output, 1};
}

twinfer_model source_of(const std::vector<std::byte>& bytes) {
  return {.struct_size = sizeof(twinfer_model), .bytes = bytes.data(), .byte_count = bytes.size()};
}

/// Has a backend, and `sum = x + bias` with a request for it. Releases the handles that it makes.
class CApi : public testing::Test {
 protected:
  CApi() {
    EXPECT_OK(twinfer_backend_open(nullptr, &backend));
    input = tensor_of(x, xs);
    output = tensor_of(sum, sums);
  }

  ~CApi() override {
    for (const twinfer_event event : events) twinfer_event_release(event);
    for (const twinfer_graph graph : graphs) twinfer_graph_release(graph);
    twinfer_backend_release(backend);
  }

  twinfer_graph load(const twinfer_model& source, uint32_t flags = 0) {
    const twinfer_graph_options options{sizeof options, flags, 1};
    EXPECT_OK(twinfer_graph_load(backend, &source, &options, &graphs.emplace_back()));
    return graphs.back();
  }
  twinfer_graph load(const Model& any, uint32_t flags = 0) {
    return load(source_of(any.bytes()), flags);
  }

  twinfer_event submit(twinfer_graph graph, const twinfer_request& any) {
    EXPECT_OK(twinfer_graph_submit(graph, &any, &events.emplace_back()));
    return events.back();
  }

  /// A run that only a cancel ends.
  twinfer_event submit_endless(int32_t priority = 0) {
    Model loop;
    const Name start = loop.input({3});
    Model body = loop.subgraph();
    body.input(Array::of(ElementType::int64, {}, {0}));
    body.output(body.op("Identity", {body.input(Array::of(ElementType::boolean, {}, {1}))}));
    body.output(body.op("Neg", {body.input({3})}));
    const Name always = loop.constant(Array::of(ElementType::boolean, {}, {1}));
    loop.output(loop.op("Loop", {"", always, start}, {{"body", body}}));
    const std::string name(start);
    const twinfer_tensor tensor = tensor_of(name, xs);
    return submit(load(loop, kManaged),
                  {sizeof(twinfer_request), &tensor, 1, nullptr, 0, 0, priority});
  }

  /// Leaves room for one active request, and fills it.
  twinfer_event block_queue(size_t max_queued) {
    EXPECT_OK(twinfer_backend_set_limits(backend, 1, max_queued));
    const twinfer_event blocker = submit_endless();
    while (counters().active == 0 && twinfer_event_wait(blocker, 1) == TWINFER_PENDING) {
    }
    return blocker;
  }

  [[nodiscard]] twinfer_counters counters() const {
    auto now = sized<twinfer_counters>();
    EXPECT_OK(twinfer_backend_get_counters(backend, &now));
    return now;
  }

  twinfer_backend backend{};
  std::vector<twinfer_graph> graphs;
  std::vector<twinfer_event> events;

  Model model;
  const std::string x{model.input({3})};
  const std::string bias{model.constant(Array::floats({3}, {10, 20, 30}))};
  const std::string sum{model.output(model.op("Add", {x, bias}))};
  const std::vector<std::byte> bytes = model.bytes();

  Floats xs = {1, 2, 3};
  Floats sums = {};
  const Floats expected = {11, 22, 33};
  twinfer_tensor input{};
  twinfer_tensor output{};
  twinfer_request request = request_of(input, output);
};

TEST_F(CApi, RunsIntoTheCallersBuffer) {
  for (const uint32_t flags : {0U, kManaged}) {
    const twinfer_graph graph = load(model, flags);
    sums = {};
    EXPECT_OK(twinfer_graph_run(graph, &request));
    EXPECT_EQ(sums, expected);

    sums = {};
    const twinfer_event event = submit(graph, request);
    auto result = sized<twinfer_tensor>();
    EXPECT_OK(twinfer_event_get_output(event, sum.c_str(), &result));
    EXPECT_EQ(result.data, sums.data());
    EXPECT_EQ(sums, expected);
  }
  EXPECT_EQ(counters().graphs, 1U);
  EXPECT_EQ(counters().succeeded, 2U);
}

TEST_F(CApi, AReproducibleGraphRoundsEachProduct) {
  // The square is 1 + 2^-11 + 2^-24. A fused multiply-add would keep the last term.
  const float root = 1 + 0x1p-12F;
  xs = {-1 - 0x1p-11F, root, 0};
  const Name matrix = model.constant(Array::floats({3, 3}, {1, 0, 0, root, 1, 0, 0, 0, 1}));
  const std::string product(model.output(model.op("MatMul", {x, matrix})));
  output = tensor_of(product, sums);
  EXPECT_OK(twinfer_graph_run(load(model, TWINFER_GRAPH_REPRODUCIBLE), &request));
  EXPECT_EQ(sums, Floats({0, root, 0}));
}

TEST_F(CApi, ASeedRepeatsAGraphsRandomNumbers) {
  const std::string noise(model.output(model.op("RandomNormalLike", {x})));
  output = tensor_of(noise, sums);
  const std::vector<std::byte> file = model.bytes();
  const auto first_draw = [&](uint64_t seed) {
    const twinfer_model source = source_of(file);
    const twinfer_graph_options options{.struct_size = sizeof options, .seed = seed};
    EXPECT_OK(twinfer_graph_load(backend, &source, &options, &graphs.emplace_back()));
    EXPECT_OK(twinfer_graph_run(graphs.back(), &request));
    return sums;
  };
  EXPECT_EQ(first_draw(5), first_draw(5));
  EXPECT_NE(first_draw(5), first_draw(6));
  EXPECT_NE(first_draw(0), first_draw(0));
}

TEST_F(CApi, LoadsAFile) {
  const std::string path = testing::TempDir() + "c_api_" + std::to_string(getpid()) + ".onnx";
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  const twinfer_model source{sizeof source, path.c_str()};
  EXPECT_OK(twinfer_backend_check(backend, &source, nullptr, nullptr));
  EXPECT_OK(twinfer_graph_run(load(source), &request));
  EXPECT_EQ(sums, expected);

  std::remove(path.c_str());
  twinfer_graph graph{1};
  EXPECT_STATUS(twinfer_graph_load(backend, &source, nullptr, &graph), TWINFER_IO, path);
  EXPECT_EQ(graph.id, 0U);
}

TEST_F(CApi, AnEventHoldsAnOutputWhoseShapeDependsOnTheData) {
  const std::string places(model.output(model.op("NonZero", {x})));
  const twinfer_graph graph = load(model, kManaged);
  xs = {5, 0, 7};
  output = {sizeof output, places.c_str()};
  for (const size_t listed : {0, 1}) {
    request.output_count = listed;
    const twinfer_event event = submit(graph, request);
    auto result = sized<twinfer_tensor>();
    ASSERT_TRUE(is(twinfer_event_get_output(event, places.c_str(), &result), TWINFER_OK));
    auto other = sized<twinfer_tensor>();
    EXPECT_STATUS(twinfer_event_get_output(event, sum.c_str(), &other),
                  listed ? TWINFER_INVALID_ARGUMENT : TWINFER_OK);
    EXPECT_STATUS(twinfer_event_get_output(event, x.c_str(), &other), TWINFER_INVALID_ARGUMENT);

    EXPECT_EQ(result.name, places);
    EXPECT_EQ(result.type, TWINFER_INT64);
    EXPECT_EQ(Sizes(result.shape, result.shape + result.rank), Sizes({1, 2}));
    const auto* indices = static_cast<const int64_t*>(result.data);
    ASSERT_EQ(result.byte_count, 16U);
    EXPECT_EQ(Sizes(indices, indices + 2), Sizes({0, 2}));
  }
}

TEST_F(CApi, DescribesInputsAndOutputs) {
  model.input({2, 5});
  auto& second = *model.proto().mutable_graph()->mutable_input(1)->mutable_type();
  second.mutable_tensor_type()->mutable_shape()->mutable_dim(0)->set_dim_param("batch");
  model.input(Array::integers({1}), Declared::nothing);
  const twinfer_graph graph = load(model);

  size_t inputs = 0;
  size_t outputs = 0;
  EXPECT_OK(twinfer_graph_get_counts(graph, &inputs, nullptr));
  EXPECT_OK(twinfer_graph_get_counts(graph, nullptr, &outputs));
  EXPECT_EQ(inputs, 3U);
  EXPECT_EQ(outputs, 1U);

  auto description = sized<twinfer_description>();
  EXPECT_OK(twinfer_graph_get_input(graph, 1, &description));
  ASSERT_EQ(description.rank, 2);
  EXPECT_EQ(Sizes(description.shape, description.shape + 2), Sizes({-1, 5}));
  EXPECT_STREQ(description.dimension_names[0], "batch");
  EXPECT_STREQ(description.dimension_names[1], "");
  EXPECT_OK(twinfer_graph_get_input(graph, 2, &description));
  EXPECT_EQ(description.type, TWINFER_INT64);
  EXPECT_EQ(description.rank, -1);
  EXPECT_OK(twinfer_graph_get_output(graph, 0, &description));
  EXPECT_EQ(description.name, sum);
  EXPECT_STATUS(twinfer_graph_get_output(graph, 1, &description), TWINFER_INVALID_ARGUMENT,
                "index 1");
}

TEST_F(CApi, TakesWeightsFromDescriptorsAndAReader) {
  Floats values = {100, 200, 300};
  twinfer_tensor weight = tensor_of(bias, values);
  twinfer_model source = source_of(bytes);
  source.weights = &weight;
  source.weight_count = 1;
  const twinfer_graph described = load(source);
  values = {-1, -2, -3};
  EXPECT_OK(twinfer_graph_run(described, &request));
  EXPECT_EQ(sums, Floats({101, 202, 303}));

  twinfer_graph graph;
  weight.data = nullptr;
  EXPECT_STATUS(twinfer_graph_load(backend, &source, nullptr, &graph), TWINFER_INVALID_ARGUMENT,
                "weights[0]: its data is null");

  source.read_weight_context = &values;
  source.read_weight = [](void* context, const char*, void* into, size_t byte_count) {
    std::memcpy(into, context, byte_count);
    return 0;
  };
  EXPECT_OK(twinfer_graph_run(load(source), &request));
  EXPECT_EQ(sums, Floats({0, 0, 0}));

  source.read_weight = [](void*, const char*, void*, size_t) { return 7; };
  EXPECT_STATUS(twinfer_graph_load(backend, &source, nullptr, &graph), TWINFER_IO, "returned 7");
  EXPECT_STATUS(twinfer_graph_load(backend, &source, nullptr, &graph), TWINFER_IO, bias);
  source.read_weight = [](void*, const char*, void*, size_t) -> int { throw 7; };
  EXPECT_STATUS(twinfer_graph_load(backend, &source, nullptr, &graph), TWINFER_FAILED);
}

TEST_F(CApi, OverridesAnInitializerUnlessTheyAreFixed) {
  auto& listed = *model.proto().mutable_graph()->add_input();
  listed = model.proto().graph().input(0);
  listed.set_name(bias);
  const std::array inputs = {input, tensor_of(bias, xs)};
  request.inputs = inputs.data();
  request.input_count = 2;
  EXPECT_OK(twinfer_graph_run(load(model), &request));
  EXPECT_EQ(sums, Floats({2, 4, 6}));
  EXPECT_STATUS(twinfer_graph_run(load(model, TWINFER_GRAPH_FIXED_INITIALIZERS), &request),
                TWINFER_INVALID_INPUT, bias);
}

TEST_F(CApi, ReportsEveryUnsupportedNode) {
  model.output(model.op("Unheard", {x}));
  model.output(model.op("Unseen", {x}));
  const std::vector<std::byte> strange = model.bytes();
  const twinfer_model source = source_of(strange);
  std::string ops;
  const auto collect = [](void* context, const char*, const char* op, const char* reason) {
    *static_cast<std::string*>(context) += std::string(op) + " ";
    EXPECT_STRNE(reason, "");
  };
  EXPECT_STATUS(twinfer_backend_check(backend, &source, collect, &ops), TWINFER_UNSUPPORTED,
                "2 of");
  EXPECT_EQ(ops, "Unheard Unseen ");
  EXPECT_STATUS(twinfer_backend_check(backend, &source, nullptr, nullptr), TWINFER_UNSUPPORTED);
}

TEST_F(CApi, CutsALongMessageBetweenCharacters) {
  model.output(model.op("Unheard", {x}));
  const std::vector<std::byte> strange = model.bytes();
  const twinfer_model source = source_of(strange);
  const auto complain = [](void*, const char*, const char*, const char*) {
    std::string text;
    for (int i = 0; i < 2000; ++i) text += "é";
    throw std::runtime_error(text);
  };
  EXPECT_STATUS(twinfer_backend_check(backend, &source, complain, nullptr), TWINFER_FAILED, "é");
  EXPECT_EQ(std::strlen(twinfer_last_error()), 2046U);
}

TEST_F(CApi, EachThreadHasItsOwnLastError) {
  twinfer_graph_release({});
  std::thread([] {
    EXPECT_STREQ(twinfer_last_error(), "");
    twinfer_event_release({});
    EXPECT_STREQ(twinfer_last_error(), "the event handle is null");
  }).join();
  EXPECT_OK(twinfer_backend_set_limits(backend, 1, 1));
  EXPECT_STREQ(twinfer_last_error(), "the graph handle is null");
}

TEST_F(CApi, NamesStatuses) {
  EXPECT_STREQ(twinfer_status_name(TWINFER_OK), "ok");
  EXPECT_STREQ(twinfer_status_name(TWINFER_QUEUE_FULL), "queue_full");
  EXPECT_STREQ(twinfer_status_name(-1), "unknown");
  EXPECT_STREQ(twinfer_status_name(TWINFER_FAILED + 1), "unknown");
}

TEST_F(CApi, TracesARequest) {
  const twinfer_graph graph = load(model, kManaged);
  const char* json = "";
  EXPECT_STATUS(twinfer_event_get_trace(submit(graph, request), &json), TWINFER_INVALID_ARGUMENT);
  EXPECT_EQ(json, nullptr);
  EXPECT_OK(twinfer_event_wait(events.back(), TWINFER_FOREVER));
  request.flags = TWINFER_REQUEST_TRACE;
  ASSERT_TRUE(is(twinfer_event_get_trace(submit(graph, request), &json), TWINFER_OK));
  EXPECT_NE(std::strstr(json, "traceEvents"), nullptr);
  EXPECT_NE(std::strstr(json, sum.c_str()), nullptr);
}

TEST_F(CApi, AnEventCarriesItsRunsFailure) {
  request.input_count = 0;
  for (const uint32_t flags : {0U, kManaged}) {
    const twinfer_event event = submit(load(model, flags), request);
    EXPECT_STATUS(twinfer_event_wait(event, TWINFER_FOREVER), TWINFER_INVALID_INPUT, x);
    EXPECT_STATUS(twinfer_event_wait(event, 0), TWINFER_INVALID_INPUT, x);
    EXPECT_STATUS(twinfer_event_get_output(event, sum.c_str(), &input), TWINFER_INVALID_INPUT, x);
  }
  EXPECT_EQ(counters().failed, 1U);
}

TEST_F(CApi, LimitsTheQueueAndCancels) {
  const twinfer_graph graph = load(model, kManaged);
  const twinfer_event blocker = block_queue(1);
  const twinfer_event queued = submit(graph, request);
  EXPECT_STATUS(twinfer_event_wait(queued, 0), TWINFER_PENDING);
  EXPECT_STATUS(twinfer_event_wait(queued, 2), TWINFER_PENDING);
  EXPECT_STATUS(twinfer_event_wait(queued, NAN), TWINFER_INVALID_ARGUMENT);
  twinfer_event refused{1};
  EXPECT_STATUS(twinfer_graph_submit(graph, &request, &refused), TWINFER_QUEUE_FULL);
  EXPECT_EQ(refused.id, 0U);
  EXPECT_STATUS(twinfer_graph_run(graph, &request), TWINFER_QUEUE_FULL);
  EXPECT_STATUS(twinfer_graph_release(graph), TWINFER_BUSY, "1 request");
  EXPECT_EQ(counters().queued, 1U);

  EXPECT_OK(twinfer_event_cancel(blocker));
  EXPECT_STATUS(twinfer_event_wait(blocker, TWINFER_FOREVER), TWINFER_CANCELLED);
  EXPECT_OK(twinfer_event_wait(queued, TWINFER_FOREVER));
  EXPECT_OK(twinfer_event_cancel(queued));
  EXPECT_OK(twinfer_event_wait(queued, 0));
  EXPECT_OK(twinfer_graph_release(graph));
  const twinfer_counters end = counters();
  EXPECT_EQ((std::array{end.graphs, end.refused, end.accepted, end.succeeded, end.cancelled}),
            (std::array<uint64_t, 5>{1, 2, 2, 1, 1}));
}

TEST_F(CApi, AHigherPriorityGoesFirst) {
  const twinfer_event blocker = block_queue(2);
  submit_endless(1);
  request.priority = 2;
  const twinfer_event urgent = submit(load(model, kManaged), request);
  EXPECT_OK(twinfer_event_cancel(blocker));
  // Behind the other it would never start.
  EXPECT_OK(twinfer_event_wait(urgent, 60'000));
}

TEST_F(CApi, ReleasingAnEventEndsItsRunAndWakesWaiters) {
  const twinfer_event event = block_queue(0);
  std::thread waiter([&] {
    const twinfer_status status = twinfer_event_wait(event, TWINFER_FOREVER);
    EXPECT_TRUE(status == TWINFER_CANCELLED || status == TWINFER_INVALID_HANDLE) << status;
  });
  EXPECT_OK(twinfer_event_release(event));
  EXPECT_EQ(counters().cancelled, 1U);
  waiter.join();
}

TEST_F(CApi, BackendsOfOneNameShareAManagerThatGoesWithItsLastUser) {
  const auto accepted_by = [](const char* name) {
    twinfer_backend other;
    auto now = sized<twinfer_counters>();
    EXPECT_OK(twinfer_backend_open(name, &other));
    EXPECT_OK(twinfer_backend_get_counters(other, &now));
    EXPECT_OK(twinfer_backend_release(other));
    return now.accepted;
  };
  const twinfer_graph graph = load(model, kManaged);
  EXPECT_OK(twinfer_backend_release(backend));
  const twinfer_event event = submit(graph, request);
  EXPECT_OK(twinfer_event_wait(event, TWINFER_FOREVER));
  EXPECT_OK(twinfer_graph_release(graph));
  EXPECT_EQ(accepted_by("cpu"), 1U);
  EXPECT_EQ(accepted_by("reference"), 0U);
  EXPECT_OK(twinfer_event_release(event));
  EXPECT_EQ(accepted_by("cpu"), 0U);
  EXPECT_STATUS(twinfer_backend_open("gpu", &backend), TWINFER_INVALID_ARGUMENT, "gpu");
  EXPECT_EQ(backend.id, 0U);
}

TEST_F(CApi, RefusesNullPointers) {
  const twinfer_graph graph = load(model);
  const twinfer_event event = submit(graph, request);
  const twinfer_model source = source_of(bytes);
  twinfer_graph new_graph;
  twinfer_event new_event;
  for (const twinfer_status status : {
           twinfer_backend_open("cpu", nullptr),
           twinfer_backend_get_counters(backend, nullptr),
           twinfer_backend_check(backend, nullptr, nullptr, nullptr),
           twinfer_graph_load(backend, nullptr, nullptr, &new_graph),
           twinfer_graph_load(backend, &source, nullptr, nullptr),
           twinfer_graph_get_input(graph, 0, nullptr),
           twinfer_graph_get_output(graph, 0, nullptr),
           twinfer_graph_run(graph, nullptr),
           twinfer_graph_submit(graph, nullptr, &new_event),
           twinfer_graph_submit(graph, &request, nullptr),
           twinfer_event_get_output(event, nullptr, &output),
           twinfer_event_get_output(event, sum.c_str(), nullptr),
           twinfer_event_get_trace(event, nullptr),
       }) {
    EXPECT_STATUS(status, TWINFER_INVALID_ARGUMENT, "is null");
  }
}

TEST_F(CApi, TakesLimitsAndTheOptionsFromBeforeThem) {
  const twinfer_model source = source_of(bytes);
  twinfer_graph_options options{.struct_size = sizeof options, .memory_limit = 1};
  EXPECT_STATUS(twinfer_graph_load(backend, &source, &options, &graphs.emplace_back()),
                TWINFER_LIMIT_EXCEEDED, "memory limit of 1");
  options.struct_size = offsetof(twinfer_graph_options, memory_limit);
  EXPECT_OK(twinfer_graph_load(backend, &source, &options, &graphs.emplace_back()));
}

TEST_F(CApi, RefusesBadModelsAndOptions) {
  const auto try_load = [&](const twinfer_model& source, twinfer_graph_options options = {}) {
    options.struct_size = sizeof options;
    return twinfer_graph_load(backend, &source, &options, &graphs.emplace_back());
  };
  const twinfer_model good = source_of(bytes);
  EXPECT_STATUS(try_load({}), TWINFER_INVALID_ARGUMENT, "struct_size of 0");
  EXPECT_STATUS(try_load({sizeof good}), TWINFER_INVALID_ARGUMENT, "path or bytes");
  EXPECT_STATUS(try_load({sizeof good, "a", "a", 1}), TWINFER_INVALID_ARGUMENT, "path or bytes");
  EXPECT_STATUS(try_load({sizeof good, nullptr, "text", 4}), TWINFER_INVALID_MODEL);
  EXPECT_STATUS(try_load(good, {.flags = 1U << 31}), TWINFER_UNSUPPORTED, "flag");
  EXPECT_STATUS(try_load(good, {.threads = -1}), TWINFER_INVALID_ARGUMENT, "threads");
  EXPECT_STATUS(try_load(good, {.max_sequence_length = -1}), TWINFER_INVALID_ARGUMENT, "length");
  EXPECT_STATUS(try_load(good, {.max_batch_size = -1}), TWINFER_INVALID_ARGUMENT, "batch");
  EXPECT_STATUS(twinfer_backend_set_limits(backend, 257, 0), TWINFER_INVALID_ARGUMENT, "257");
}

TEST_F(CApi, RefusesBadRequests) {
  const twinfer_graph graph = load(model);
  const auto run_with = [&]<class Member>(Member& member, std::type_identity_t<Member> bad) {
    const Member good = std::exchange(member, bad);
    const twinfer_status status = twinfer_graph_run(graph, &request);
    member = good;
    return status;
  };
  const twinfer_status wrong = TWINFER_INVALID_ARGUMENT;
  EXPECT_STATUS(run_with(request.inputs, nullptr), wrong, "inputs is null");
  EXPECT_STATUS(run_with(request.output_count, 0), wrong, "twinfer_graph_submit");
  EXPECT_STATUS(run_with(request.flags, TWINFER_REQUEST_TRACE), wrong, "twinfer_graph_submit");
  EXPECT_STATUS(run_with(request.flags, 2), TWINFER_UNSUPPORTED, "flag");
  EXPECT_STATUS(run_with(input.struct_size, 8), wrong, "struct_size of 8");
  EXPECT_STATUS(run_with(input.struct_size, SIZE_MAX), wrong, "struct_size");
  EXPECT_STATUS(run_with(input.name, nullptr), wrong, "inputs[0]: its name is null");
  EXPECT_STATUS(run_with(input.shape, nullptr), wrong, "inputs[0]: its shape is null");
  EXPECT_STATUS(run_with(output.data, nullptr), wrong, "outputs[0]: its data is null");
  EXPECT_STATUS(run_with(input.byte_count, 8), wrong, "12 bytes, not 8");
  EXPECT_STATUS(run_with(input.type, 8), wrong, "type 8");
  EXPECT_STATUS(run_with(input.data, reinterpret_cast<char*>(xs.data()) + 1), wrong, "aligned");
  EXPECT_STATUS(run_with(input.type, TWINFER_INT32), TWINFER_INVALID_INPUT, "int32");
  EXPECT_STATUS(run_with(input.name, "absent"), TWINFER_INVALID_INPUT, "absent");
  EXPECT_STATUS(run_with(input.name, sum.c_str()), TWINFER_INVALID_INPUT, "names an output");
  EXPECT_STATUS(run_with(output.name, x.c_str()), TWINFER_INVALID_INPUT, "names an input");
  EXPECT_OK(twinfer_graph_run(graph, &request));

  const std::array twice = {input, input};
  request.input_count = 2;
  EXPECT_STATUS(run_with(request.inputs, twice.data()), wrong, "inputs[1]");
}

TEST_F(CApi, TakesTheLargerStructsOfALaterHeader) {
  struct LaterTensor {
    twinfer_tensor known;
    uint64_t added;
  };
  const std::string negated(model.output(model.op("Neg", {x})));
  const twinfer_graph graph = load(model);
  Floats negatives = {};
  std::array<LaterTensor, 2> outputs = {{{output}, {tensor_of(negated, negatives)}}};
  request.outputs = &outputs[0].known;
  request.output_count = 2;
  outputs[0].known.struct_size = sizeof(LaterTensor);
  EXPECT_STATUS(twinfer_graph_run(graph, &request), TWINFER_INVALID_ARGUMENT, "outputs[1]");
  outputs[1].known.struct_size = sizeof(LaterTensor);
  const twinfer_event event = submit(graph, request);
  EXPECT_EQ(negatives, Floats({-1, -2, -3}));

  outputs[1].added = 1;
  EXPECT_STATUS(twinfer_graph_run(graph, &request), TWINFER_UNSUPPORTED, "later release");
  EXPECT_OK(twinfer_event_get_output(event, sum.c_str(), &outputs[1].known));
  EXPECT_EQ(outputs[1].known.struct_size, sizeof(LaterTensor));
  EXPECT_EQ(outputs[1].added, 0U);
}

/// Calls each function that takes a handle, with every other argument right.
class CApiHandles : public CApi {
 protected:
  enum Kind { kBackend, kGraph, kEvent, kKinds };

  uint64_t create(Kind kind) {
    if (kind == kGraph) return load(model, kManaged).id;
    if (kind == kEvent) {
      const twinfer_request traced{sizeof traced, &input, 1, nullptr, 0, TWINFER_REQUEST_TRACE};
      return submit(load(model, kManaged), traced).id;
    }
    twinfer_backend made;
    EXPECT_OK(twinfer_backend_open("cpu", &made));
    return made.id;
  }

  static twinfer_status release(Kind kind, uint64_t id) {
    if (kind == kBackend) return twinfer_backend_release({id});
    return kind == kGraph ? twinfer_graph_release({id}) : twinfer_event_release({id});
  }

  [[nodiscard]] std::vector<twinfer_status> use(Kind kind, uint64_t id) const {
    if (kind == kBackend) return use(twinfer_backend{id});
    return kind == kGraph ? use(twinfer_graph{id}) : use(twinfer_event{id});
  }

 private:
  [[nodiscard]] std::vector<twinfer_status> use(twinfer_backend handle) const {
    const twinfer_model source = source_of(bytes);
    auto now = sized<twinfer_counters>();
    twinfer_graph graph;
    const std::vector statuses = {twinfer_backend_set_limits(handle, 2, 100),
                                  twinfer_backend_get_counters(handle, &now),
                                  twinfer_backend_check(handle, &source, nullptr, nullptr),
                                  twinfer_graph_load(handle, &source, nullptr, &graph)};
    EXPECT_EQ(twinfer_graph_release(graph), statuses.back());
    return statuses;
  }

  [[nodiscard]] std::vector<twinfer_status> use(twinfer_graph handle) const {
    auto description = sized<twinfer_description>();
    Floats own = {};
    const twinfer_tensor destination = tensor_of(sum, own);
    const twinfer_request call = request_of(input, destination);
    twinfer_event event;
    const std::vector statuses = {twinfer_graph_get_counts(handle, nullptr, nullptr),
                                  twinfer_graph_get_input(handle, 0, &description),
                                  twinfer_graph_get_output(handle, 0, &description),
                                  twinfer_graph_run(handle, &call),
                                  twinfer_graph_submit(handle, &call, &event)};
    EXPECT_EQ(twinfer_event_wait(event, TWINFER_FOREVER), statuses[4]);
    EXPECT_EQ(twinfer_event_release(event), statuses[4]);
    EXPECT_EQ(own, statuses[3] == TWINFER_OK ? expected : Floats{});
    return statuses;
  }

  [[nodiscard]] std::vector<twinfer_status> use(twinfer_event handle) const {
    auto tensor = sized<twinfer_tensor>();
    const char* json = nullptr;
    return {twinfer_event_wait(handle, TWINFER_FOREVER),
            twinfer_event_get_output(handle, sum.c_str(), &tensor),
            twinfer_event_get_trace(handle, &json), twinfer_event_cancel(handle)};
  }
};

TEST_F(CApiHandles, EveryFunctionRefusesEveryKindOfBadHandle) {
  for (const Kind kind : {kBackend, kGraph, kEvent}) {
    const auto expect_refused = [&](uint64_t id, std::string_view cause) {
      SCOPED_TRACE(testing::Message() << "kind " << kind << ", id " << id);
      for (const twinfer_status status : use(kind, id)) EXPECT_EQ(status, TWINFER_INVALID_HANDLE);
      EXPECT_STATUS(release(kind, id), TWINFER_INVALID_HANDLE, cause);
    };
    const uint64_t stale = create(kind);
    EXPECT_OK(release(kind, stale));
    expect_refused(stale, "has been released");
    const uint64_t live = create(kind);
    expect_refused(stale, "has been released");
    expect_refused(0, "is null");
    expect_refused(UINT64_MAX, "never given out");
    expect_refused(live + (uint64_t{1} << 60), "never given out");
    for (const Kind other : {Kind((kind + 1) % kKinds), Kind((kind + 2) % kKinds)}) {
      const uint64_t id = create(other);
      expect_refused(id, "another kind");
      for (const twinfer_status status : use(other, id)) EXPECT_OK(status);
      EXPECT_OK(release(other, id));
    }
    for (const twinfer_status status : use(kind, live)) EXPECT_OK(status);
    EXPECT_OK(release(kind, live));
  }
}

TEST_F(CApiHandles, OneOfManyReleasesWinsARaceWithUse) {
  for (int round = 0; round < 150; ++round) {
    const auto kind = Kind(round % kKinds);
    const uint64_t id = create(kind);
    std::atomic<int> uses = 0;
    std::atomic<int> releases = 0;
    const auto user = [&] {
      for (bool is_gone = false; !is_gone; ++uses) {
        for (const twinfer_status status : use(kind, id)) {
          is_gone |= status == TWINFER_INVALID_HANDLE;
          EXPECT_TRUE(status == TWINFER_OK || is_gone || status == TWINFER_CANCELLED) << status;
        }
        // Or else a graph could be busy for ever.
        if (uses > 50) break;
      }
    };
    const auto releaser = [&] {
      while (uses < round % 4) std::this_thread::yield();
      twinfer_status status = TWINFER_BUSY;
      while ((status = release(kind, id)) == TWINFER_BUSY) std::this_thread::yield();
      if (status == TWINFER_OK) ++releases;
      EXPECT_TRUE(status == TWINFER_OK || status == TWINFER_INVALID_HANDLE) << status;
    };
    std::array threads = {std::thread(user), std::thread(releaser), std::thread(user),
                          std::thread(releaser)};
    for (std::thread& thread : threads) thread.join();
    ASSERT_EQ(releases, 1);
  }
  const twinfer_counters end = counters();
  EXPECT_EQ(end.accepted, end.succeeded + end.cancelled);
}

TEST(HandleTable, RetiresASlotWhoseGenerationsHaveRunOut) {
  c_api::HandleTable table(3);
  std::set<uint64_t> handles;
  std::set<uint32_t> slots;
  for (int i = 0; i < 12; ++i) {
    const uint64_t handle = table.insert(c_api::Kind::graph, std::make_shared<int>(i));
    for (const uint64_t stale : handles)
      EXPECT_THROW(static_cast<void>(table.find(c_api::Kind::graph, stale)), c_api::Refusal);
    EXPECT_EQ(*std::static_pointer_cast<int>(table.take(c_api::Kind::graph, handle)), i);
    handles.insert(handle);
    slots.insert(static_cast<uint32_t>(handle));
  }
  EXPECT_EQ(handles.size(), 12U);
  EXPECT_EQ(slots.size(), 4U);
}

}  // namespace
}  // namespace twinfer::test
