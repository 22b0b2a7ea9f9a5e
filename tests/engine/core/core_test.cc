// Messages and fingerprints.
#include <gtest/gtest.h>

#include "engine/core/message.h"
#include "tests/engine/support/running.h"

namespace twinfer::test {
namespace {

using engine::compose;
using engine::Quoted;
using namespace std::string_view_literals;

TEST(Message, JoinsEveryKindOfPart) {
  const Sizes shape{2, -1};
  EXPECT_EQ(compose({"a ", ElementType::int64, " ", std::span(shape), " ", INT64_MIN, " b"sv}),
            "a int64 [2,-1] -9223372036854775808 b");
}

TEST(Message, QuotesLetNoTextActOnATerminal) {
  const std::string_view kCases[][2] = {
      {"", R"("")"},
      {"conv/1.weight %s", R"("conv/1.weight %s")"},
      {R"(a"b\c)", R"("a\"b\\c")"},
      {"a\nb\0c\x7f"sv, R"("a\x0ab\x00c\x7f")"},
      {"\x1b[2J", R"("\x1b[2J")"},
      {"é重😀", R"("é重😀")"},
      {"\xc2\x9b", R"("\xc2\x9b")"},          // A control character of two bytes.
      {"\xe2\x80\xa8", R"("\xe2\x80\xa8")"},  // A line separator.
      {"\xe2\x80\xae\xe2\x80\xac", R"("\xe2\x80\xae\xe2\x80\xac")"},  // Right to left, and back.
      {"\xc0\xaf\xe0\x80\xaf", R"("\xc0\xaf\xe0\x80\xaf")"},          // Overlong.
      {"\xed\xa0\x80", R"("\xed\xa0\x80")"},                          // A surrogate.
      {"\xf4\x90\x80\x80", R"("\xf4\x90\x80\x80")"},                  // Beyond Unicode.
      {"\xe9\x87", R"("\xe9\x87")"},                                  // Cut short.
  };
  for (const auto& [text, quoted] : kCases) EXPECT_EQ(compose({Quoted{text}}), quoted);
}

TEST(Message, CutsALongQuoteBetweenCharacters) {
  const std::string start(299, 'a');
  EXPECT_EQ(compose({Quoted{start + "b"}}), '"' + start + "b\"");
  EXPECT_EQ(compose({Quoted{start + "重b"}}), '"' + start + "重\"...");
}

TEST(Message, PlacesGoBeforeTheCauseAndKeepItsCode) {
  const auto error_at = [](const char* place, void (*call)()) {
    return error_of([&] {
      try {
        call();
      } catch (...) {
        engine::rethrow_at(place);
      }
    });
  };
  EXPECT_EQ(error_at("node", [] { engine::decline({"rank ", 9}); }), "unsupported: node: rank 9");
  EXPECT_EQ(error_at("", [] { engine::reject({"empty"}); }), "invalid_model: empty");
  EXPECT_EQ(error_at("node", [] { throw std::bad_alloc(); }), "out_of_memory: node: out of memory");
}

// The digits are from a separate FNV-1a in Python, over the bytes that twinfer.h describes.
TEST(Fingerprint, CoversTypeShapeAndBits) {
  const struct {
    Array array;
    const char* digits;
  } kCases[] = {
      {Array::floats({}, {0}), "0c593f1b0d139064"},
      {Array::floats({}, {-0.F}), "0c59bf1b0d1469e4"},
      {Array::of(ElementType::int32, {}, {0}), "2a2c8338e4dc1793"},
      {Array::floats({1, 2}, {1, 2}), "96496a7760d7eb18"},
      {Array::floats({2, 1}, {1, 2}), "d169ada9a77a4678"},
      {Array::floats({0, 3}, {}), "357de9001a793fc5"},
  };
  for (const auto& [array, digits] : kCases) {
    EXPECT_EQ(fingerprint(array.to_tensor(shared_runtime())), digits) << array;
  }
}

}  // namespace
}  // namespace twinfer::test
