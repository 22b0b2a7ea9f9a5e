#include "engine/quantize/profile/profile.h"

#include <array>
#include <charconv>
#include <cmath>

#include "engine/core/message.h"

namespace twinfer::engine::quant {
namespace {

/// The fewest digits that give the number back.
std::string to_decimal(float number) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

/// Absent unless the whole text is a finite number. Emscripten has no from_chars for floats, and
/// strtof takes the locale's own point, so it is given the digits without one.
std::optional<float> parse_decimal(std::string_view digits) {
  if (digits.find_first_not_of("+-.0123456789Ee") != std::string_view::npos) return std::nullopt;
  const size_t mark = std::min(digits.find_first_of("Ee"), digits.size());
  std::string text(digits.substr(0, mark));
  int32_t power = 0;
  if (mark < digits.size()) {
    const std::string_view given =
        digits.substr(mark + (digits.substr(mark + 1).starts_with('+') ? 2 : 1));
    const auto [rest, error] =
        std::from_chars(std::to_address(given.begin()), std::to_address(given.end()), power);
    if (error != std::errc() || rest != std::to_address(given.end())) return std::nullopt;
  }
  const size_t point = std::min(text.find('.'), text.size());
  text.erase(point, 1);
  text += compose({"e", int64_t{power} - static_cast<int64_t>(text.size() - point)});
  char* end = nullptr;
  const float number = std::strtof(text.c_str(), &end);
  const bool is_whole = end == text.c_str() + text.size();
  return is_whole && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

constexpr int kVersion = 1;
constexpr size_t kBinsPerLine = 32;
/// So that no sum of a histogram's counts overflows.
constexpr uint64_t kLargestCount = uint64_t{1} << 52;
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::string_view kSpaces = " \t\r\n";

/// As in a URL, so that a name is one word of ASCII.
std::string escaped(std::string_view name) {
  std::string word;
  for (const char character : name) {
    const auto byte = static_cast<uint8_t>(character);
    if (byte > ' ' && byte <= '~' && byte != '%') {
      word += character;
    } else {
      word += {'%', kHexDigits[byte >> 4], kHexDigits[byte & 15]};
    }
  }
  return word;
}

std::string bin_width(const Histogram::Layout& layout) { return compose({"2^", layout.exponent}); }

void write_value(const std::string& name, const ValueStatistics& value, std::string& text) {
  const Histogram& histogram = value.histogram;
  text += compose({"\nvalue ", escaped(name), "\nrange ", to_decimal(histogram.min), " ",
                   to_decimal(histogram.max), "\nfinite ", histogram.total(), "\nnon_finite ",
                   value.non_finite, "\nzeros ", histogram.zeros, "\nbin_width ",
                   bin_width(histogram.layout()), "\nbins"});
  for (size_t i = 0; i < histogram.counts.size(); ++i)
    text += (i % kBinsPerLine == 0 ? "\n  " : " ") + std::to_string(histogram.counts[i]);
  text += compose({"\nchannels ", value.channels.size()});
  if (!value.channels.empty()) text += value.axis == ChannelAxis::last ? " axis -1" : " axis 1";
  for (const ChannelStatistics& channel : value.channels) {
    text += compose({"\n  ", to_decimal(channel.min), " ", to_decimal(channel.max), " ",
                     to_decimal(channel.mean), " ", to_decimal(channel.deviation)});
  }
  text += '\n';
}

class ProfileParser {
 public:
  explicit ProfileParser(std::string_view text) : text_(text) {
    if (text_.starts_with("\xef\xbb\xbf")) text_.remove_prefix(3);
  }

  Profile parse() {
    if (!take("twinfer") || !take("profile"))
      fail(ErrorCode::invalid_argument, {"not a profile: it must start with \"twinfer profile\""});
    if (const uint64_t version = count(); version != kVersion)
      decline({"the profile has format ", version, ", and this release reads format ", kVersion});
    Profile profile;
    profile.model_hash = after("model").word();
    if (profile.model_hash.size() != 16 ||
        profile.model_hash.find_first_not_of(kHexDigits) != std::string::npos)
      refuse({"a model's hash has 16 hexadecimal digits"});
    profile.samples = after("samples").count();
    while (!take("end")) {
      const auto [entry, is_new] = profile.values.try_emplace(after("value").name());
      if (!is_new) refuse({"value ", Quoted{entry->first}, " is listed twice"});
      read_histogram(entry->second);
      read_channels(entry->second);
    }
    if (!peek().empty()) refuse({"there is text after its end"});
    return profile;
  }

 private:
  void read_histogram(ValueStatistics& value) {
    Histogram& histogram = value.histogram;
    histogram.min = after("range").real();
    histogram.max = real();
    if (histogram.min > histogram.max) refuse({"the range ends before it starts"});
    const uint64_t finite = after("finite").count();
    value.non_finite = after("non_finite").count();
    histogram.zeros = after("zeros").count();
    const Histogram::Layout layout = histogram.layout();
    after("bin_width").after(bin_width(layout)).after("bins");
    histogram.counts.resize(layout.bins);
    for (uint64_t& bin : histogram.counts) bin = count();
    if (histogram.total() != finite)
      refuse({"the bins and zeros add up to ", histogram.total(), ", not ", finite});
  }

  void read_channels(ValueStatistics& value) {
    const uint64_t channels = after("channels").count();
    if (channels == 0) return;
    value.axis = after("axis").take("-1") ? ChannelAxis::last : ChannelAxis::second;
    if (value.axis == ChannelAxis::second) after("1");
    while (value.channels.size() < channels) {
      const ChannelStatistics channel{real(), real(), real(), real()};
      const std::array order{value.histogram.min, channel.min, channel.mean, channel.max,
                             value.histogram.max};
      if (!std::ranges::is_sorted(order) || channel.deviation < 0)
        refuse({"a channel's numbers do not fit the value's range"});
      value.channels.push_back(channel);
    }
  }

  [[noreturn]] void refuse(Message cause) const {
    fail(ErrorCode::invalid_argument,
         {"the profile is damaged at line ", line_, ": ", compose(cause)});
  }

  std::string_view peek() {
    for (; !text_.empty() && kSpaces.find(text_[0]) != std::string_view::npos;
         text_.remove_prefix(1))
      line_ += text_[0] == '\n' ? 1 : 0;
    return text_.substr(0, text_.find_first_of(kSpaces));
  }

  std::string_view word() {
    const std::string_view next = peek();
    if (next.empty()) refuse({"it is cut short"});
    text_.remove_prefix(next.size());
    return next;
  }

  bool take(std::string_view keyword) { return peek() == keyword && !word().empty(); }

  ProfileParser& after(std::string_view keyword) {
    if (!take(keyword)) refuse({"expected ", Quoted{keyword}, ", not ", Quoted{word()}});
    return *this;
  }

  static std::optional<uint64_t> parse_count(std::string_view digits, int base) {
    uint64_t number = 0;
    const char* end = std::to_address(digits.end());
    const auto [stop, error] = std::from_chars(std::to_address(digits.begin()), end, number, base);
    if (error != std::errc() || stop != end || number > kLargestCount) return std::nullopt;
    return number;
  }

  uint64_t count() {
    const std::string_view digits = word();
    const std::optional<uint64_t> number = parse_count(digits, 10);
    if (!number) refuse({"expected a count, not ", Quoted{digits}});
    return *number;
  }

  float real() {
    const std::string_view digits = word();
    const std::optional<float> number = parse_decimal(digits);
    if (!number) refuse({"expected a finite number, not ", Quoted{digits}});
    return *number;
  }

  std::string name() {
    const std::string_view text = word();
    std::string name;
    for (size_t i = 0; i < text.size(); ++i) {
      name += text[i];
      if (text[i] != '%') continue;
      const std::optional<uint64_t> byte = parse_count(text.substr(i + 1, 2), 16);
      if (!byte || i + 2 >= text.size()) refuse({"the name ", Quoted{text}, " has a stray %"});
      name.back() = static_cast<char>(*byte);
      i += 2;
    }
    return name;
  }

  std::string_view text_;  // What is left.
  size_t line_ = 1;
};

}  // namespace

std::string to_text(const Profile& profile) {
  std::string text = compose({"twinfer profile ", kVersion, "\nmodel ", profile.model_hash,
                              "\nsamples ", profile.samples, "\n"});
  for (const auto& [name, value] : profile.values) write_value(name, value, text);
  return text + "\nend\n";
}

Profile parse_profile(std::string_view text) { return ProfileParser(text).parse(); }

}  // namespace twinfer::engine::quant
