// Fourier transforms, and the windows and the mel matrix that go with them.
#include "engine/ops/signal/signal.h"

#include <cmath>

#include "engine/math/fourier_transform.h"
#include "engine/math/scalar_math.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

/// An integer input of one element, as far as it is known.
Dim integer_input(const Inference& node, size_t input, const char* what) {
  require_scalar(node, input, what);
  const auto elements = node.integers(input);
  return elements ? elements->front() : Dim::unknown();
}

Dim at_least(int64_t least, const Dim& size, const char* what) {
  if (size.is_constant() && size.value() < least) {
    reject({what, " must be at least ", least, ", but is ", size.value()});
  }
  return size;
}

Dim size_input(const Inference& node, size_t input, int64_t least, const char* what) {
  return at_least(least, integer_input(node, input, what), what);
}

/// The frequencies of a real signal that do not mirror others.
Dim unique_bins(const Dim& length) { return floor_div(length, 2) + 1; }

/// The last axis holds a real number, or a real and an imaginary part.
void check_parts(const Dim& parts, bool must_be_real) {
  if (never_equal(parts, 1) && never_equal(parts, 2)) {
    reject({"the last dimension must be 1 for real or 2 for complex, but is ", parts.value()});
  }
  if (must_be_real && parts.is(2)) reject({"a one-sided transform needs a real signal"});
}

Complex complex_at(const double* elements, size_t index, size_t parts) {
  return {elements[index * parts], parts == 2 ? elements[index * 2 + 1] : 0};
}

/// A real signal's first bin, and its middle one, are real. Rounding must not give them a phase.
void clear_real_bins(std::span<Complex> spectrum) {
  spectrum[0].imaginary = 0;
  if (spectrum.size() % 2 == 0) spectrum[spectrum.size() / 2].imaginary = 0;
}

void dft_shape(const Inference& node) {
  require_rank_at_least(node, 0, 2);
  const bool is_inverse = node.attributes.flag("inverse");
  const bool is_one_sided = node.attributes.flag("onesided");
  const bool gives_real = is_inverse && is_one_sided;
  Dims shape = node.shape(0);
  check_parts(shape.back(), is_one_sided && !is_inverse);

  std::optional<int64_t> given_axis;
  if (node.has(2)) {
    const Dim axis = integer_input(node, 2, "the axis");
    if (!axis.is_constant()) return node.set_rank(shape.size());
    given_axis = axis.value();
  }
  Dim& size = shape[dft_axis(node.node, given_axis, shape.size())];
  if (node.has(1)) {
    size = integer_input(node, 1, "dft_length");
  } else if (gives_real) {
    size = (size - 1) * 2;
  }
  at_least(1, size, "the transform's length");
  if (is_one_sided && !is_inverse) size = unique_bins(size);
  shape.back() = gives_real ? 1 : 2;
  node.set_shape(shape);
}

void dft(const Invocation& call) {
  const Tensor input = call.widened(0);
  const TensorView& output = call.output();
  const size_t rank = output.shape.size();
  const size_t axis =
      dft_axis(call.node, call.input(2) ? std::optional(call.integers(2)[0]) : std::nullopt, rank);
  const AxisSplit from(ShapeView(input.shape()).first(rank - 1), axis, axis + 1);
  const auto bins = static_cast<size_t>(output.shape[axis]);
  const auto input_parts = static_cast<size_t>(input.shape().back());
  const auto output_parts = static_cast<size_t>(output.shape.back());
  const bool is_inverse = call.attributes.flag("inverse");
  const FourierTransform transform(call.input(1) ? call.integers(1)[0]
                                   : is_inverse  ? output.shape[axis]
                                                 : input.shape()[axis],
                                   call.allocator);
  const std::span<Complex> x = transform.signal();
  const auto length = static_cast<double>(x.size());

  for (size_t line = 0; line < from.outer * from.inner; ++line) {
    const auto index = [&](size_t k, size_t count) {
      return (line / from.inner * count + k) * from.inner + line % from.inner;
    };
    for (size_t k = 0; k < x.size(); ++k) {
      if (output_parts == 1 && k > x.size() / 2) {
        x[k] = x[x.size() - k].conjugate();
        continue;
      }
      x[k] = k < from.length ? complex_at(input.as<double>(), index(k, from.length), input_parts)
                             : Complex{};
      if (is_inverse) x[k] = x[k].conjugate();
    }
    transform.run();
    if (input_parts == 1) clear_real_bins(x);
    for (size_t k = 0; k < bins; ++k) {
      std::array parts{x[k].real, x[k].imaginary};
      if (is_inverse) parts = {parts[0] / length, -parts[1] / length};
      write_elements(parts.data(), output_parts, output, index(k, bins) * output_parts);
    }
  }
}

void stft_shape(const Inference& node) {
  Dims signal = node.shape(kSignal);
  if (signal.size() == 2) signal.emplace_back(1);  // As PyTorch exports it.
  if (signal.size() != 3) {
    reject({"the signal has shape ", to_text(signal), ", but must have [batch,length,1 or 2]"});
  }
  const bool is_one_sided = node.attributes.flag("onesided", true);
  check_parts(signal[2], is_one_sided);

  const Dim length = node.has(kFrameLength) ? integer_input(node, kFrameLength, "frame_length")
                     : node.has(kWindow)    ? product(node.shape(kWindow))
                                            : signal[1];
  require_shape(node, kWindow, {at_least(1, length, "a frame's length")}, "the window");
  const Dim slack = signal[1] - length;
  if (slack.is_constant() && slack.value() < 0) {
    reject({"a frame is ", -slack.value(), " samples longer than the signal"});
  }
  const Dim frames = floor_div(slack, size_input(node, kFrameStep, 1, "frame_step")) + 1;
  node.set_shape({signal[0], frames, is_one_sided ? unique_bins(length) : length, 2});
}

void stft(const Invocation& call) {
  const Tensor signal = call.widened(kSignal);
  const Tensor window = call.widened(kWindow);
  const TensorView& output = call.output();
  const int64_t samples = signal.shape()[1];
  const auto parts = static_cast<size_t>(signal.shape().size() == 3 ? signal.shape()[2] : 1);
  const auto bins = static_cast<size_t>(output.shape[2]);
  const int64_t step = call.integers(kFrameStep)[0];
  const FourierTransform transform(call.input(kFrameLength) ? call.integers(kFrameLength)[0]
                                   : window                 ? window.shape()[0]
                                                            : samples,
                                   call.allocator);
  const std::span<Complex> x = transform.signal();

  const int64_t frames = output.shape[1];
  for (int64_t frame = 0; frame < output.shape[0] * frames; ++frame) {
    const auto start = static_cast<size_t>(frame / frames * samples + frame % frames * step);
    for (size_t k = 0; k < x.size(); ++k) {
      const Complex sample = complex_at(signal.as<double>(), start + k, parts);
      const double weight = window ? window.as<double>()[k] : 1;
      x[k] = {sample.real * weight, sample.imaginary * weight};
    }
    transform.run();
    if (parts == 1) clear_real_bins(x);
    write_elements(&x[0].real, 2 * bins, output, static_cast<size_t>(frame) * 2 * bins);
  }
}

void chosen_type(const Inference& node) {
  node.outputs[0].type = element_type_numbered(node.attributes.integer("output_datatype", 1));
}

void window_shape(const Inference& node) { node.set_shape({size_input(node, 0, 0, "the size")}); }

/// `a - b cos(t) + c cos(2t)`, over one turn.
void cosine_window(const Invocation& call, double a, double b, double c) {
  const size_t size = call.output().size();
  const size_t period = call.attributes.flag("periodic", true) ? size : size - 1;
  for (size_t i = 0; i < size; ++i) {
    // A symmetric window of one element is its own peak.
    const double cosine = period == 0 ? -1 : root_of_unity(i, period).real;
    const double weight = a - b * cosine + c * (2 * cosine * cosine - 1);
    write_elements(&weight, 1, call.output(), i);
  }
}

void hann_window(const Invocation& call) { cosine_window(call, 0.5, 0.5, 0); }
void hamming_window(const Invocation& call) {
  if (call.node.opset < 29) return cosine_window(call, 25.0 / 46, 21.0 / 46, 0);
  cosine_window(call, call.attributes.real("alpha", 0.54F), call.attributes.real("beta", 0.46F), 0);
}
void blackman_window(const Invocation& call) { cosine_window(call, 0.42, 0.5, 0.08); }

enum MelInput : size_t { kBands, kDftLength, kSampleRate, kLowestHertz, kHighestHertz };

void mel_shape(const Inference& node) {
  size_input(node, kSampleRate, 1, "sample_rate");
  require_scalar(node, kLowestHertz, "lower_edge_hertz");
  require_scalar(node, kHighestHertz, "upper_edge_hertz");
  node.set_shape({unique_bins(size_input(node, kDftLength, 1, "dft_length")),
                  size_input(node, kBands, 0, "num_mel_bins")});
}

/// Each band is a triangle, whose corners are at whole bins, evenly spaced in mels.
void mel_weight_matrix(const Invocation& call) {
  const auto number = [&](MelInput input) { return element_at<double>(call.inputs[input], 0); };
  const double lowest = number(kLowestHertz);
  const double highest = number(kHighestHertz);
  const auto bins = static_cast<size_t>(call.output().shape[0]);
  const auto bands = static_cast<size_t>(call.output().shape[1]);
  const auto corner = [&](size_t index) {
    // Mels are a logarithm of 700 + hertz. ONNX cuts their range into one step more than it uses.
    const double share = static_cast<double>(index) / static_cast<double>(bands + 2);
    const double hertz = (700 + lowest) * math::pow((700 + highest) / (700 + lowest), share) - 700;
    const double bin = std::floor((number(kDftLength) + 1) * hertz / number(kSampleRate));
    if (!(lowest <= highest && bin >= 0 && bin < static_cast<double>(bins))) {
      reject({"the edges must be in order, between 0 and half the sample rate"});
    }
    return static_cast<size_t>(bin);
  };

  std::ranges::fill(call.output().bytes(), std::byte{});
  for (size_t band = 0; band < bands; ++band) {
    const size_t low = corner(band);
    const size_t peak = corner(band + 1);
    const size_t high = corner(band + 2);
    for (size_t bin = low; bin <= high; ++bin) {
      const auto foot = static_cast<double>(bin < peak ? low : high);
      const double weight =
          bin == peak
              ? 1
              : std::abs((static_cast<double>(bin) - foot) / (static_cast<double>(peak) - foot));
      write_elements(&weight, 1, call.output(), bin * bands + band);
    }
  }
}

constexpr auto kOperators = std::to_array<Operator>({
    {{"STFT", "onesided"}, 2, 4, first_floating, stft_shape, stft, 0, 0b1010},
});

constexpr auto kRareOperators = std::to_array<Operator>({
    {{"DFT", "axis inverse onesided"},
     1,
     3,
     first_floating,
     dft_shape,
     dft,
     0,
     0b110,
     1,
     {nullptr, "axis"}},
    {{"HannWindow", "output_datatype periodic"},
     1,
     1,
     chosen_type,
     window_shape,
     hann_window,
     0,
     0b1},
    {{"HammingWindow", "alpha beta output_datatype periodic"},
     1,
     1,
     chosen_type,
     window_shape,
     hamming_window,
     0,
     0b1},
    {{"BlackmanWindow", "output_datatype periodic"},
     1,
     1,
     chosen_type,
     window_shape,
     blackman_window,
     0,
     0b1},
    {{"MelWeightMatrix", "output_datatype"},
     5,
     5,
     chosen_type,
     mel_shape,
     mel_weight_matrix,
     0,
     0b111},
});

}  // namespace

size_t dft_axis(const Node& node, std::optional<int64_t> given, size_t rank) {
  const size_t axis = resolve_axis(given.value_or(node.opset < 20 ? 1 : -2), rank);
  if (axis == rank - 1) reject({"the last axis holds complex parts, and cannot be transformed"});
  return axis;
}

std::span<const Operator> signal_operators() { return kOperators; }
std::span<const Operator> rare_signal_operators() { return kRareOperators; }

}  // namespace twinfer::engine
