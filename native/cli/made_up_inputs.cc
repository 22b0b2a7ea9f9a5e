#include "native/cli/made_up_inputs.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "native/io/elements.h"
#include "native/io/terminal.h"

namespace twinfer::cli {
namespace {

using Sizes = std::vector<std::int64_t>;

constexpr std::int64_t kImageSide = 224;
constexpr std::int64_t kSequenceLength = 128;
constexpr std::int64_t kMostElements = 1 << 28;

bool sizes_dimension(const ShapeChoice& choice, const Dimension& dimension) {
  return !dimension.size && choice.name == dimension.name && choice.sizes.size() == 1;
}

void require_use(const ShapeChoice& choice, const std::vector<TensorDescription>& inputs) {
  std::vector<std::string> names;
  for (const TensorDescription& input : inputs) {
    names.push_back(input.name);
    if (choice.name ? choice.name == input.name : inputs.size() == 1) return;
    for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>())) {
      if (sizes_dimension(choice, dimension)) return;
    }
  }
  const std::string cause =
      choice.name ? in_quotes(*choice.name) + " is no input, nor a free dimension with one size"
                  : "say which input it is for, as NAME=SIZES";
  throw Error(ErrorCode::invalid_argument,
              "--shape: " + cause + "; the inputs to make up are " + quoted_list(names));
}

std::int64_t usual_size(const std::vector<Dimension>& declared, size_t axis) {
  const std::string name = lower_case(declared[axis].name);
  const size_t rank = declared.size();
  const bool is_recurrent_state = rank == 3 && axis == 1 && declared[0].size > 1;
  if ((axis == 0 && rank > 1) || is_recurrent_state || name.starts_with("batch")) return 1;
  // With an empty cache, a decoder's mask is as long as its tokens.
  if (name.starts_with("past") && name.find('+') == std::string::npos) return 0;
  const bool is_image =
      rank == 4 && (declared[1].size == 3 || declared[1].size == 1 || declared[3].size == 3);
  return is_image ? kImageSide : kSequenceLength;
}

std::int64_t first_size_of_state(const std::vector<Dimension>& declared, size_t axis) {
  return std::min<std::int64_t>(usual_size(declared, axis), 1);
}

Sizes shape_for(const TensorDescription& input, const std::vector<ShapeChoice>& choices,
                std::int64_t (*free_size)(const std::vector<Dimension>&, size_t)) {
  for (const ShapeChoice& choice : choices) {
    if (!choice.name || choice.name == input.name) return choice.sizes;
  }
  if (!input.shape) {
    throw Error(ErrorCode::invalid_input,
                "input " + in_quotes(input.name) + " declares no shape; give one with --shape");
  }
  Sizes shape;
  for (const Dimension& dimension : *input.shape) {
    shape.push_back(dimension.size.value_or(free_size(*input.shape, shape.size())));
    for (const ShapeChoice& choice : choices) {
      if (sizes_dimension(choice, dimension)) shape.back() = choice.sizes[0];
    }
  }
  return shape;
}

Tensor zeros_for(const Runtime& runtime, const TensorDescription& input, const Sizes& shape) {
  if (std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<double>()) > kMostElements) {
    throw Error(ErrorCode::limit_exceeded, "cannot make up input " + in_quotes(input.name) + ": " +
                                               shape_text(shape) + " has over " +
                                               counted(kMostElements, "element"));
  }
  return runtime.create_tensor(ElementType::float32, shape);
}

}  // namespace

Feeds zero_states(const Runtime& runtime, const std::vector<TensorDescription>& inputs,
                  const std::vector<ShapeChoice>& choices) {
  for (const ShapeChoice& choice : choices) require_use(choice, inputs);
  Feeds feeds;
  for (const TensorDescription& input : inputs) {
    const Tensor zeros = zeros_for(runtime, input, shape_for(input, choices, first_size_of_state));
    feeds.emplace_back(input.name, experimental::cast(runtime, zeros, input.type));
  }
  return feeds;
}

Feeds make_up_inputs(const Runtime& runtime, const std::vector<TensorDescription>& inputs,
                     const std::vector<ShapeChoice>& choices) {
  for (const ShapeChoice& choice : choices) require_use(choice, inputs);
  // The standard fixes its numbers, but not those of its distributions.
  std::mt19937 random;  // NOLINT(bugprone-random-generator-seed): every run gets the same inputs.
  Feeds feeds;
  for (const TensorDescription& input : inputs) {
    Tensor tensor = zeros_for(runtime, input, shape_for(input, choices, usual_size));
    // One serves as a token, a mask, an index and a count.
    for (float& element : elements_of<float>(tensor))
      element = is_floating(input.type) ? static_cast<float>(random() >> 8) * 0x1p-24F : 1;
    feeds.emplace_back(input.name, experimental::cast(runtime, tensor, input.type));
  }
  return feeds;
}

std::string describe_feeds(const Feeds& feeds) {
  constexpr size_t kMostListed = 5;
  std::string text;
  for (const auto& [name, tensor] : std::span(feeds).first(std::min(feeds.size(), kMostListed))) {
    text += (text.empty() ? "" : ", ") + printable(name) + " " +
            std::string(name_of(tensor.type())) + " " + shape_text(tensor.shape());
  }
  if (feeds.size() > kMostListed)
    text += " and " + std::to_string(feeds.size() - kMostListed) + " more";
  return text;
}

}  // namespace twinfer::cli
