// Builds and throws error messages, at little cost in code at each call site.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "engine/core/element_type.h"
#include "engine/core/error.h"
#include "engine/core/per_axis.h"

namespace twinfer::engine {

/// Text from a user or a file. It is shown in quotes, with control characters escaped.
struct Quoted {
  std::string_view text;
};

/// A borrowed piece of a message.
class MessagePart {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a message is a list of mixed parts.
  MessagePart(const char* text) : kind_(Kind::literal), pointer_(text) {}
  MessagePart(std::string_view text) : MessagePart(Kind::text, text.data(), text.size()) {}
  MessagePart(const std::string& text) : MessagePart(Kind::text, text.data(), text.size()) {}
  MessagePart(Quoted name) : MessagePart(Kind::quoted, name.text.data(), name.text.size()) {}
  MessagePart(std::span<const int64_t> list) : MessagePart(Kind::list, list.data(), list.size()) {}
  MessagePart(const PerAxis<int64_t>& list) : MessagePart(Kind::list, list.data(), list.size()) {}
  MessagePart(ElementType type) : MessagePart(name_of(type)) {}
  MessagePart(std::integral auto number)
      : kind_(Kind::number), number_(static_cast<int64_t>(number)) {}
  // NOLINTEND(google-explicit-constructor)

  void append_to(std::string& message) const;

 private:
  enum class Kind { literal, text, quoted, list, number };
  MessagePart(Kind kind, const void* pointer, size_t size)
      : kind_(kind), pointer_(pointer), number_(static_cast<int64_t>(size)) {}

  Kind kind_;
  const void* pointer_ = nullptr;
  int64_t number_ = 0;
};

using Message = std::initializer_list<MessagePart>;

std::string compose(Message parts);
[[noreturn]] void fail(ErrorCode code, Message parts);
/// Fails with ErrorCode::invalid_model.
[[noreturn]] void reject(Message parts);
/// Fails with ErrorCode::unsupported.
[[noreturn]] void decline(Message parts);

/// Inside a catch block: throws the current exception as an Error, with `place` put before it.
[[noreturn]] void rethrow_at(std::string_view place);

}  // namespace twinfer::engine
