// How results and failures become JavaScript values. As in wasm, a call gives one or the other.
#pragma once

#include <napi.h>

#include "web/bridge/reports.h"

namespace twinfer::node {

/// See web/bridge/reports.h.
struct Js {
  using Value = Napi::Value;

  [[nodiscard]] Value text(std::string_view utf8) const {
    return Napi::String::New(env, std::string(utf8));
  }
  [[nodiscard]] Value number(auto value) const {
    return Napi::Number::New(env, static_cast<double>(value));
  }
  [[nodiscard]] Value flag(bool value) const { return Napi::Boolean::New(env, value); }
  [[nodiscard]] Value undefined() const { return env.Undefined(); }

  [[nodiscard]] Value array(const auto& items, auto convert) const {
    Napi::Array made = Napi::Array::New(env);
    uint32_t index = 0;
    for (const auto& item : items) made.Set(index++, convert(item));
    return made;
  }

  [[nodiscard]] Value object(std::initializer_list<std::pair<const char*, Value>> fields) const {
    Napi::Object made = Napi::Object::New(env);
    for (const auto& [key, value] : fields) made.Set(key, value);
    return made;
  }

  [[nodiscard]] Value failure(const Error& error) const {
    return object({{"failure", text(name_of(error.code()))}, {"message", text(error.what())}});
  }

  static Value at(const Value& of, const char* key) { return of.As<Napi::Object>().Get(key); }
  static std::string text_at(const Value& of, const char* key) { return text_of(at(of, key)); }
  static bool flag_at(const Value& of, const char* key) { return at(of, key).ToBoolean(); }
  static double number_at(const Value& of, const char* key) {
    const Value field = at(of, key);
    return field.IsNumber() ? number_of(field) : -1;
  }

  static std::string text_of(const Value& value) { return value.As<Napi::String>(); }
  static double number_of(const Value& value) { return value.As<Napi::Number>(); }

  /// Valid while the array lives, and is not transferred.
  static std::span<std::byte> bytes_of(const Value& value) {
    auto bytes = value.As<Napi::Uint8Array>();
    return std::as_writable_bytes(std::span(bytes.Data(), bytes.ElementLength()));
  }

  static auto list_of(const Value& value, auto convert) {
    const auto items = value.As<Napi::Array>();
    std::vector<decltype(convert(value))> list;
    for (uint32_t index = 0, count = items.Length(); index < count; ++index)
      list.push_back(convert(items.Get(index)));
    return list;
  }

  Napi::Env env;
};

/// What `call` throws, if that is the engine's failure.
std::optional<Error> failure_of(const auto& call) try {
  call();
  return std::nullopt;
} catch (const Error& error) {
  return error;
} catch (const std::bad_alloc&) {
  return Error(ErrorCode::out_of_memory, "out of memory");
} catch (const std::length_error&) {
  return Error(ErrorCode::out_of_memory, "out of memory");
}

/// A JavaScript object that owns a `Held`, until it is deleted or collected.
template <class Held>
class Handle : public Napi::ObjectWrap<Handle<Held>> {
 public:
  explicit Handle(const Napi::CallbackInfo& call) : Napi::ObjectWrap<Handle>(call) {}

  template <class... Parts>
  static Napi::Value wrap(const Napi::FunctionReference& constructor, Parts&&... parts) {
    Napi::Object made = constructor.New({});
    Handle::Unwrap(made)->held_ = std::make_shared<Held>(std::forward<Parts>(parts)...);
    return made;
  }

  /// Null once it is deleted.
  static std::shared_ptr<Held>& held_by(const Napi::Value& object) {
    return Handle::Unwrap(object.As<Napi::Object>())->held_;
  }

  /// A method that calls `Function(held, js, arguments)`.
  template <auto Function>
  static auto method(const char* name) {
    return Handle::template InstanceMethod<&Handle::template call<Function>>(name);
  }

 private:
  template <auto Function>
  Napi::Value call(const Napi::CallbackInfo& arguments) {
    const Js js{arguments.Env()};
    Napi::Value result = js.undefined();
    const std::optional<Error> error = failure_of([&] {
      Held* const held = held_.get();
      if (!held) throw Error(ErrorCode::invalid_argument, "it is deleted");
      if constexpr (std::is_void_v<decltype(Function(*held, js, arguments))>) {
        Function(*held, js, arguments);
      } else {
        result = Function(*held, js, arguments);
      }
    });
    return error ? js.failure(*error) : result;
  }

  std::shared_ptr<Held> held_;
};

}  // namespace twinfer::node
