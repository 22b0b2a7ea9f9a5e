// The host manager and its events.
#include <future>
#include <random>
#include <semaphore>
#include <thread>
#include <utility>

#include "tests/engine/support/checks.h"
#include "tests/engine/support/toy_backend.h"

namespace twinfer::test {
namespace {

using namespace std::chrono_literals;

/// One request runs at a time. That for the number 0 holds its place until the test lets it go.
class Queue : public testing::Test {
 protected:
  Queue() {
    toy.on_run = [this](float number) {
      order.push_back(number);
      if (number != 0) return;
      entered.release();
      let_go.acquire();
    };
    manager.set_limits({.max_active = 1, .max_queued = 4});
  }

  Event submit(float number, int priority = 0) {
    Bindings bindings = session.create_bindings();
    bindings.set(x, floats({1}, {number}));
    return session.submit(std::move(bindings), {.priority = priority});
  }

  Event block() {
    Event event = submit(0);
    entered.acquire();
    return event;
  }

  std::vector<float> order;
  std::counting_semaphore<> entered{0};
  std::counting_semaphore<> let_go{0};
  ToyState toy;
  Runtime runtime = runtime_with_toy(toy);
  Model model;
  Name x = model.input({1});
  Name y = model.output(model.op("Abs", {model.op("Neg", {x})}));
  HostManager manager = runtime.host_manager("toy");
  Session session = manager.add("net", runtime.load_bytes(model.bytes(), {.backend = "toy"}));
};

TEST_F(Queue, ServesByPriorityAndThenByArrivalAndRefusesTheRest) {
  const Event first = block();
  const std::vector<Event> events{submit(1), submit(2, 5), submit(3, INT_MIN), submit(4, 5)};
  EXPECT_ERROR(submit(5, 9),
               "queue_full: queue full: the limits are 1 active and 4 queued requests");
  EXPECT_EQ(manager.counters().active, 1U);
  EXPECT_EQ(manager.counters().queued, 4U);
  EXPECT_FALSE(first.has_fired());
  EXPECT_FALSE(first.wait_for(1ms));
  let_go.release();
  EXPECT_TRUE(events[2].wait_for(1h));
  EXPECT_EQ(order, (std::vector<float>{0, 2, 4, 1, 3}));
  EXPECT_EQ(numbers(events[3].bindings().get(y)), Numbers{4});
  const QueueCounters counters = manager.counters();
  EXPECT_EQ((std::vector{counters.accepted, counters.succeeded, counters.refused}),
            (std::vector<uint64_t>{5, 5, 1}));
}

TEST_F(Queue, CancelsWhatWaitsAndWhatRuns) {
  const Event running = block();
  const Event waiting = submit(1);
  waiting.cancel();
  EXPECT_TRUE(waiting.has_fired());
  running.cancel();
  let_go.release();
  for (const Event& event : {running, waiting}) {
    EXPECT_EQ(event.error()->code(), ErrorCode::cancelled);
    EXPECT_TRUE(event.bindings().contains(x));
    EXPECT_FALSE(event.bindings().contains(y));
  }
  const Event done = submit(2);
  done.wait();
  done.cancel();
  EXPECT_FALSE(done.error());
  EXPECT_EQ(order, (std::vector<float>{0, 2}));
  EXPECT_EQ(manager.counters().cancelled, 2U);
}

TEST_F(Queue, CarriesAFailureInItsEvent) {
  const std::optional<Error> error = session.submit(session.create_bindings()).error();
  EXPECT_EQ(error->code(), ErrorCode::invalid_input);
  EXPECT_STREQ(error->what(), "input \"input_0\" is missing");
  EXPECT_EQ(manager.counters().failed, 1U);
}

TEST_F(Queue, RemovesANetworkOnlyWhenItIsIdle) {
  const Event event = block();
  EXPECT_ERROR(manager.remove("net"), "busy: network \"net\" has 1 request outstanding");
  EXPECT_ERROR(manager.add("net", session), "there is already a network \"net\"");
  EXPECT_ERROR(manager.add("other", runtime.load_bytes(model.bytes())), "on backend \"toy\"");
  let_go.release();
  event.wait();
  manager.remove("net");
  EXPECT_ERROR(manager.remove("net"), "there is no network \"net\"");
  Bindings bindings = bind_feeds(session, model.feeds());
  EXPECT_ERROR(session.run(bindings), "closed: network \"net\" has been removed");
  EXPECT_TRUE(bindings.contains(x));
}

TEST_F(Queue, DrainsAsItShutsDown) {
  const std::vector<Event> events{block(), submit(1), submit(2)};
  auto shutdown = std::async(std::launch::async, [&] { manager.shut_down(); });
  while (runtime.host_manager("toy") == manager) std::this_thread::yield();
  EXPECT_ERROR(submit(3), "closed: the host manager has shut down");
  let_go.release();
  shutdown.get();
  for (const Event& event : events) EXPECT_TRUE(event.has_fired() && !event.error());
}

TEST(HostManagers, AreSharedByNameAndGoWithTheirLastUser) {
  const Runtime runtime;
  Model model;
  model.output(model.op("MatMul", {model.input({1, 4}), model.weights({4, 4})}));
  {
    const Session session = runtime.host_manager().add("net", runtime.load_bytes(model.bytes()));
    EXPECT_EQ(runtime.host_manager("cpu").counters().networks, 1U);
    EXPECT_EQ(runtime.host_manager("reference").counters().networks, 0U);
    EXPECT_EQ(run(session, model.feeds()), run(model));
    static_cast<void>(session.submit(bind_feeds(session, model.feeds())));
  }
  EXPECT_EQ(runtime.allocated_bytes(), 0U);
  EXPECT_EQ(runtime.host_manager().counters().accepted, 0U);
}

TEST(HostManagers, CancelALoopThatNeverEnds) {
  Model model;
  Model body = model.subgraph();
  body.input(Array::integers({0}));
  body.output(body.input(Array::of(ElementType::boolean, {}, {1})));
  body.output(body.input({1}));
  model.output(model.op("Loop", {"", "", model.input({1})}, {{"body", body}}));
  const Session session = shared_runtime().host_manager().add("endless", load(model));
  const Event event = session.submit(bind_feeds(session, model.feeds()));
  EXPECT_FALSE(event.wait_for(20ms));
  event.cancel();
  EXPECT_EQ(event.error()->code(), ErrorCode::cancelled);
}

/// Under ThreadSanitizer, this is the proof that the runtime has no races.
TEST(HostManagers, EndEachRequestOnceUnderSixteenCallers) {
  constexpr size_t kCallers = 16;
#ifdef __SANITIZE_THREAD__
  constexpr size_t kRequests = 100'000;
#else
  constexpr size_t kRequests = 4'000;
#endif
  const Runtime runtime;
  const HostManager manager = runtime.host_manager();
  manager.set_limits({.max_active = 3, .max_queued = 10});

  struct Served {
    Model model;
    std::vector<Array> alone;
    std::optional<Session> session;  // Under the mutex.
  };
  std::array<Served, 3> served;
  std::mutex mutex;
  std::vector<Event> recent;  // Under the mutex.
  const auto add = [&](size_t i) {
    const Session session =
        manager.add(std::to_string(i), runtime.load_bytes(served[i].model.bytes(), {.threads = 2}));
    const std::lock_guard lock(mutex);
    served[i].session = session;
  };
  for (size_t i = 0; i < served.size(); ++i) {
    Model& model = served[i].model;
    const Name x = model.input({1, 2, 3, 4});
    const Name y = i == 0   ? model.op("MatMul", {x, model.weights({4, 5})})
                   : i == 1 ? model.op("Conv", {x, model.weights({3, 2, 3, 3})})
                            : x;
    model.output(model.op("Softmax", {model.op("Abs", {y})}));
    served[i].alone = run(model);
    add(i);
  }

  std::atomic<uint64_t> succeeded = 0;
  std::atomic<uint64_t> cancelled = 0;
  std::atomic<uint64_t> refused = 0;
  const auto call = [&](std::mt19937& random) {
    Served& target = served[random() % served.size()];
    std::unique_lock lock(mutex);
    const Session session = *target.session;
    lock.unlock();
    Bindings bindings = bind_feeds(session, target.model.feeds());
    try {
      if (random() % 4 == 0) {
        session.run(bindings);
      } else {
        const Event event = session.submit(bindings, {.priority = static_cast<int>(random() % 3)});
        lock.lock();
        if (random() % 8 == 0) recent.push_back(event);
        lock.unlock();
        if (random() % 16 == 0) event.cancel();
        if (const auto error = event.error()) throw Error(*error);
        bindings = event.bindings();
      }
      EXPECT_EQ(Array::copy_of(bindings.entries().back().tensor), target.alone[0]);
      ++succeeded;
    } catch (const Error& error) {
      const bool was_refused =
          error.code() == ErrorCode::queue_full || error.code() == ErrorCode::closed;
      EXPECT_TRUE(was_refused || error.code() == ErrorCode::cancelled) << error.what();
      ++(was_refused ? refused : cancelled);
    }
  };

  {
    const std::jthread canceller([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(200us)) {
        std::unique_lock lock(mutex);
        const std::vector<Event> events = std::exchange(recent, {});
        lock.unlock();
        for (const Event& event : events) event.cancel();
      }
    });
    const std::jthread remover([&](const std::stop_token& stop) {
      for (size_t turn = 0; !stop.stop_requested(); ++turn, std::this_thread::sleep_for(500us)) {
        const std::string outcome =
            error_of([&] { manager.remove(std::to_string(turn % served.size())); });
        if (outcome == "no error") add(turn % served.size());
        EXPECT_TRUE(outcome == "no error" || outcome.starts_with("busy")) << outcome;
      }
    });
    std::vector<std::jthread> callers;
    callers.reserve(kCallers);
    for (uint32_t seed = 0; seed < kCallers; ++seed) {
      callers.emplace_back([&, seed] {
        std::mt19937 random(seed);
        for (size_t i = 0; i < kRequests / kCallers; ++i) call(random);
      });
    }
  }

  const QueueCounters counters = manager.counters();
  EXPECT_EQ(succeeded + cancelled + refused, kRequests);
  EXPECT_EQ(counters.succeeded, succeeded);
  EXPECT_EQ(counters.cancelled, cancelled);
  EXPECT_EQ(counters.refused, refused);
  EXPECT_EQ(counters.accepted, succeeded + cancelled);
  EXPECT_EQ(counters.active + counters.queued + counters.failed, 0U);
  EXPECT_GT(succeeded, 0U);
}

}  // namespace
}  // namespace twinfer::test
