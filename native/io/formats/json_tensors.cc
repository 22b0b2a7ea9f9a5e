#include "native/io/formats/json_tensors.h"

#include <cmath>

#include "native/io/elements.h"
#include "native/io/formats/json_file.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

using Json = nlohmann::json;
using Sizes = std::vector<std::int64_t>;

constexpr size_t kMostDimensions = 12;

/// Nested arrays, checked to be rectangular.
class JsonArray {
 public:
  JsonArray(const Json& json, ElementType type) : type_(type) {
    for (const Json* part = &json; part->is_array(); part = &part->front()) {
      if (shape_.size() == kMostDimensions) {
        throw Error(ErrorCode::limit_exceeded,
                    "a tensor may have at most " + counted(kMostDimensions, "dimension"));
      }
      shape_.push_back(std::ssize(*part));
      if (part->empty()) break;
    }
    Sizes place;
    gather(json, place);
  }

  /// Adds leading axes of 1.
  void raise_rank(size_t rank) {
    if (rank > shape_.size()) shape_.insert(shape_.begin(), rank - shape_.size(), 1);
  }

  [[nodiscard]] Tensor to_tensor(const Runtime& runtime) const {
    if (type_ != ElementType::string)
      return is_floating(type_) ? as_floats(runtime, type_) : as_integers(runtime, type_);
    std::vector<std::string_view> texts(elements_.size());
    std::ranges::transform(elements_, texts.begin(), [](const Json* text) -> std::string_view {
      return text->get_ref<const std::string&>();
    });
    return runtime.create_strings(shape_, texts);
  }

 private:
  [[nodiscard]] Tensor as_floats(const Runtime& runtime, ElementType type) const {
    Tensor wide = runtime.create_tensor(ElementType::float64, shape_);
    std::ranges::transform(elements_, elements_of<double>(wide).begin(), number_of);
    Tensor tensor = experimental::cast(runtime, wide, type);
    Tensor kept = experimental::cast(runtime, tensor, wide.type());
    const std::span<double> numbers = elements_of<double>(kept);
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (std::isinf(numbers[i])) reject_element(i, type);
    }
    return tensor;
  }

  [[nodiscard]] Tensor as_integers(const Runtime& runtime, ElementType type) const {
    Tensor wide = runtime.create_tensor(ElementType::int64, shape_);
    const std::span<std::int64_t> bits = elements_of<std::int64_t>(wide);
    for (size_t i = 0; i < bits.size(); ++i) {
      const Json& element = *elements_[i];
      const double number = number_of(&element);
      // Only where JSON's reader kept an integer are all 64 bits known.
      const bool is_exact = element.is_number_integer();
      if (!is_exact && (number != std::trunc(number) || std::abs(number) > 0x1p53))
        reject_element(i, type);
      bits[i] = is_exact ? element.get<std::int64_t>() : static_cast<std::int64_t>(number);
      if (bits[i] < 0 && (number < 0) == (type == ElementType::uint64)) reject_element(i, type);
    }
    Tensor tensor = experimental::cast(runtime, wide, type);
    Tensor kept = experimental::cast(runtime, tensor, wide.type());
    const auto changed = std::ranges::mismatch(bits, elements_of<std::int64_t>(kept)).in1;
    if (changed != bits.end()) reject_element(static_cast<size_t>(changed - bits.begin()), type);
    return tensor;
  }

  static double number_of(const Json* element) {
    return element->is_boolean() ? static_cast<double>(element->get<bool>())
                                 : element->get<double>();
  }

  void gather(const Json& part, Sizes& place) {
    const auto reject = [&](const std::string& wanted) {
      const std::string found = part.is_array() ? "a list of " + std::to_string(part.size())
                                                : std::string("a JSON ") + part.type_name();
      reject_contents("at " + shape_text(place) + " it should have " + wanted + ", not " + found);
    };
    if (place.size() == shape_.size()) {
      if (type_ == ElementType::string) {
        if (!part.is_string()) reject("a string");
      } else if (!part.is_number() && !part.is_boolean()) {
        reject("a number");
      }
      return elements_.push_back(&part);
    }
    const std::int64_t size = shape_[place.size()];
    if (!part.is_array() || std::ssize(part) != size) reject("a list of " + std::to_string(size));
    place.push_back(0);
    for (const Json& inner : part) {
      gather(inner, place);
      ++place.back();
    }
    place.pop_back();
  }

  [[noreturn]] void reject_element(size_t index, ElementType type) const {
    Sizes place(shape_.size());
    auto rest = static_cast<std::int64_t>(index);
    for (size_t axis = place.size(); axis-- > 0; rest /= shape_[axis])
      place[axis] = rest % shape_[axis];
    reject_contents("at " + shape_text(place) + " it has " + elements_[index]->dump() + ", which " +
                    std::string(name_of(type)) + " cannot hold");
  }

  ElementType type_;
  Sizes shape_;
  std::vector<const Json*> elements_;
};

}  // namespace

TensorFile open_json_tensors(const Runtime& runtime, const std::string& bytes) {
  const auto json = std::make_shared<const Json>(parse_json(bytes));
  std::optional<std::vector<std::string>> names;
  if (json->is_object()) {
    names.emplace();
    for (const auto& item : json->items()) names->push_back(item.key());
  }
  return {
      names, [=](size_t index, const TensorDescription& wanted) {
        return FileInput{
            JsonArray(names ? json->at((*names)[index]) : *json, wanted.type).to_tensor(runtime)};
      }};
}

bool is_literal(const std::string& word) { return !word.starts_with('{') && Json::accept(word); }

Tensor read_literal(const Runtime& runtime, const std::string& word,
                    const TensorDescription& wanted) {
  const Json json = parse_json(word);
  JsonArray array(json, wanted.type);
  if (wanted.shape) array.raise_rank(wanted.shape->size());
  return array.to_tensor(runtime);
}

}  // namespace twinfer::cli
