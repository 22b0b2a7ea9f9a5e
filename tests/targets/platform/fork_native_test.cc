// The child of a fork() inherits sessions, but none of their threads.
#include <sys/wait.h>
#include <unistd.h>

#include <optional>

#include "tests/engine/support/checks.h"

namespace twinfer::test {
namespace {

void expect_in_child(const std::function<void()>& checks) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(120);  // A hang then shows as a signal.
    EXPECT_ERROR(checks(), "no error");
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

class Fork : public testing::Test {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_THREAD__
    GTEST_SKIP() << "ThreadSanitizer cannot follow a child that starts threads";
#endif
    model.output(model.op("MatMul", {model.input({256, 256}), model.weights({256, 256})}));
    expected = run(model, {.threads = 1});
  }

  Model model;
  std::vector<Array> expected;
};

TEST_F(Fork, AChildRunsAndReleasesASessionThatHadThreads) {
  std::optional<Session> session = Runtime().load_bytes(model.bytes(), {.threads = 3});
  EXPECT_EQ(run(*session, model.feeds()), expected);
  expect_in_child([&] { session.reset(); });
  expect_in_child([&] {
    EXPECT_EQ(run(*session, model.feeds()), expected);
    expect_in_child([&] { EXPECT_EQ(run(*session, model.feeds()), expected); });
    session.reset();
  });
  EXPECT_EQ(run(*session, model.feeds()), expected);
}

TEST_F(Fork, AChildUsesAndShutsDownAHostManager) {
  const Runtime runtime;
  std::optional<HostManager> manager = runtime.host_manager("cpu");
  std::optional<Session> session =
      manager->add("net", runtime.load_bytes(model.bytes(), {.threads = 2}));
  EXPECT_EQ(run(*session, model.feeds()), expected);
  expect_in_child([&] {
    EXPECT_EQ(run(*session, model.feeds()), expected);
    session.reset();
    manager.reset();
  });
  EXPECT_EQ(run(*session, model.feeds()), expected);
}

TEST_F(Fork, ARequestThatWasUnderWayFailsInTheChildAlone) {
  Model endless;
  Model body = endless.subgraph();
  body.input(Array::of(ElementType::int64, {}, {0}));
  body.output(body.op("Identity", {body.input(flag(true))}));
  body.output(body.op("Neg", {body.input({1})}));
  endless.output(
      endless.op("Loop", {"", endless.constant(flag(true)), endless.input({1})}, {{"body", body}}));
  const Runtime runtime;
  HostManager manager = runtime.host_manager("cpu");
  const Session session = manager.add("endless", runtime.load_bytes(endless.bytes()));
  const Event event = session.submit(bind_feeds(session, endless.feeds()));
  const auto outcome = [&] {
    event.wait();
    return event.error().value().code();
  };
  expect_in_child([&] { EXPECT_EQ(outcome(), ErrorCode::closed); });
  event.cancel();
  EXPECT_EQ(outcome(), ErrorCode::cancelled);
}

}  // namespace
}  // namespace twinfer::test
