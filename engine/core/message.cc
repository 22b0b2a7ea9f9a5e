#include "engine/core/message.h"

#include <new>
#include <stdexcept>

namespace twinfer::engine {
namespace {

constexpr size_t kLongestQuote = 300;

/// The length of the printable UTF-8 character that starts `text`, or zero.
size_t printable_length(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<uint8_t>(text[i]) : 0U; };
  const unsigned lead = byte(0);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  unsigned code = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3f);
  }
  const unsigned lowest = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code >= lowest && code <= 0x10ffff && !surrogate && !reorders ? length : 0;
}

void append_quoted(std::string& message, std::string_view text) {
  message += '"';
  size_t at = 0;
  while (at < text.size() && at < kLongestQuote) {
    if (const size_t length = printable_length(text.substr(at))) {
      if (text[at] == '"' || text[at] == '\\') message += '\\';
      message += text.substr(at, length);
      at += length;
    } else {
      const auto byte = static_cast<uint8_t>(text[at++]);
      message += "\\x";
      message += "0123456789abcdef"[byte >> 4];
      message += "0123456789abcdef"[byte & 15];
    }
  }
  message += at < text.size() ? "\"..." : "\"";
}

}  // namespace

void MessagePart::append_to(std::string& message) const {
  const auto* text = static_cast<const char*>(pointer_);
  const auto size = static_cast<size_t>(number_);
  switch (kind_) {
    case Kind::literal:
      message += text;
      break;
    case Kind::text:
      message.append(text, size);
      break;
    case Kind::quoted:
      append_quoted(message, {text, size});
      break;
    case Kind::list:
      message += '[';
      for (size_t i = 0; i < size; ++i) {
        if (i > 0) message += ',';
        message += std::to_string(static_cast<const int64_t*>(pointer_)[i]);
      }
      message += ']';
      break;
    case Kind::number:
      message += std::to_string(number_);
      break;
  }
}

std::string compose(Message parts) {
  std::string message;
  for (const MessagePart& part : parts) part.append_to(message);
  return message;
}

void fail(ErrorCode code, Message parts) { throw Error(code, compose(parts)); }
void reject(Message parts) { fail(ErrorCode::invalid_model, parts); }
void decline(Message parts) { fail(ErrorCode::unsupported, parts); }

void fail_rank_limit() {
  fail(ErrorCode::limit_exceeded, {"a tensor may have at most ", kMaxRank, " dimensions"});
}

void rethrow_at(std::string_view place) {
  const char* separator = place.empty() ? "" : ": ";
  try {
    throw;
  } catch (const Error& error) {
    fail(error.code(), {place, separator, error.what()});
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::out_of_memory, {place, separator, "out of memory"});
  } catch (const std::length_error&) {
    fail(ErrorCode::out_of_memory, {place, separator, "out of memory"});
  } catch (const std::exception& error) {
    fail(ErrorCode::backend_failed, {place, separator, Quoted{error.what()}});
  } catch (...) {
    fail(ErrorCode::backend_failed, {place, separator, "an exception of unknown type"});
  }
}

}  // namespace twinfer::engine
