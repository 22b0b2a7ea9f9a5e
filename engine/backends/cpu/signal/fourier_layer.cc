// STFT and DFT, of a length that the file fixes and that has only small factors.
#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/math/fourier_transform.h"
#include "engine/ops/rules.h"
#include "engine/ops/signal/signal.h"
#include "engine/passes/matching.h"

namespace twinfer::engine {
namespace {

constexpr size_t kElement = 2 * kMostLanes;
/// Each thread holds kMostLanes signals twice, which is a poor trade for a longer one.
constexpr int64_t kLongestTransform = 1 << 14;

size_t next_radix(size_t length) {
  if (length % 4 == 0) return 4;
  size_t radix = 2;
  while (length % radix != 0) ++radix;
  return radix;
}

class FourierLayer final : public JobLayer<FourierLayer> {
 public:
  /// An STFT has no `axis`.
  FourierLayer(const Node& node, const Cpu& cpu, size_t length, std::optional<size_t> axis)
      : cpu_(cpu),
        length_(length),
        axis_(axis),
        is_inverse_(node.attributes.flag("inverse")),
        roots_(cpu.context().allocator, ElementType::float32,
               Shape{static_cast<int64_t>(length), 2}) {
    for (size_t k = 0; k < length; ++k) {
      const Complex root = root_of_unity(k, length);
      roots_.as<float>()[2 * k] = static_cast<float>(root.real);
      roots_.as<float>()[2 * k + 1] = static_cast<float>(root.imaginary);
    }
  }

 private:
  friend JobLayer;

  struct Job {
    Job(const FourierLayer& layer, const Operands& operands, Scratch& scratch)
        : in_parts(operands.inputs[0].shape.size() == operands.output().shape.size() - 2
                       ? 1
                       : static_cast<size_t>(operands.inputs[0].shape.back())),
          out_parts(static_cast<size_t>(operands.output().shape.back())),
          out(operands.output().shape.first(operands.output().shape.size() - 1),
              layer.axis_.value_or(2), layer.axis_.value_or(2) + 1),
          samples(static_cast<size_t>(operands.inputs[0].shape[layer.axis_.value_or(1)])),
          buffers(
              scratch.take<float>(uint64_t{layer.cpu_.threads()} * 2 * layer.length_ * kElement)) {}

    size_t in_parts;
    size_t out_parts;
    AxisSplit out;
    size_t samples;
    float* buffers;
  };

  void run_job(const Job& job, const Operands& operands) const {
    const size_t lines = job.out.outer * job.out.inner;
    const auto step =
        axis_ ? 0 : static_cast<size_t>(element_at<int64_t>(operands.inputs[kFrameStep], 0));
    cpu_.for_work(uint64_t{lines} * length_ * 4 * kOperationsPerElement)
        .for_each(ceil_div(lines, kMostLanes), [&](size_t block, size_t thread) {
          float* from = job.buffers + thread * 2 * length_ * kElement;
          float* to = from + length_ * kElement;
          const size_t first = block * kMostLanes;
          const size_t count = std::min(kMostLanes, lines - first);
          std::fill_n(from, length_ * kElement, 0.F);
          for (size_t i = 0; i < count; ++i) read_line(job, operands, step, first + i, from + i);
          for (size_t done = 1; done < length_; std::swap(from, to)) {
            const size_t radix = next_radix(length_ / done);
            cpu_.kernels().fourier_pass(
                {from, to, roots_.as<float>(), count, done, radix, length_ / done / radix});
            done *= radix;
          }
          for (size_t i = 0; i < count; ++i)
            write_line(job, from + i, first + i, operands.output().as<float>());
        });
  }

  /// Between two conjugations, the transform is its own inverse, but for the scale.
  void read_line(const Job& job, const Operands& operands, size_t step, size_t line,
                 float* to) const {
    const size_t inner = job.out.inner;
    const size_t frames = axis_ ? 1 : static_cast<size_t>(operands.output().shape[1]);
    const size_t start =
        line / inner / frames * job.samples * inner + line % inner + line % frames * step;
    const float* from = operands.inputs[0].as<float>() + start * job.in_parts;
    const float* window = axis_ ? nullptr : operands.input(kWindow).as<float>();
    const bool mirrors = job.out_parts == 1;
    const size_t count = std::min(job.samples, mirrors ? length_ / 2 + 1 : length_);
    for (size_t part = 0; part < job.in_parts; ++part) {
      const float sign = part == 1 && is_inverse_ ? -1 : 1;
      for (size_t k = 0; k < count; ++k) {
        to[k * kElement + part * kMostLanes] =
            from[k * inner * job.in_parts + part] * (window ? window[k] : sign);
      }
    }
    for (size_t k = length_ / 2 + 1; mirrors && k < length_; ++k) {
      to[k * kElement] = to[(length_ - k) * kElement];
      to[k * kElement + kMostLanes] = -to[(length_ - k) * kElement + kMostLanes];
    }
  }

  void write_line(const Job& job, float* spectrum, size_t line, float* out) const {
    // Rounding must not give a phase to a real signal's first bin, or its middle one.
    if (job.in_parts == 1) spectrum[kMostLanes] = 0;
    if (job.in_parts == 1 && length_ % 2 == 0) spectrum[length_ / 2 * kElement + kMostLanes] = 0;
    const size_t inner = job.out.inner;
    out += (line / inner * job.out.length * inner + line % inner) * job.out_parts;
    for (size_t part = 0; part < job.out_parts; ++part) {
      const float divisor = static_cast<float>(length_) * (part == 1 ? -1.F : 1.F);
      for (size_t k = 0; k < job.out.length; ++k) {
        const float x = spectrum[k * kElement + part * kMostLanes];
        out[k * inner * job.out_parts + part] = is_inverse_ ? x / divisor : x;
      }
    }
  }

  Cpu cpu_;
  size_t length_;
  std::optional<size_t> axis_;
  bool is_inverse_;
  Tensor roots_;
};

Dim constant_size(const Value* number) {
  return number->is_constant() ? Dim(element_at<int64_t>(number->read().view(), 0))
                               : Dim::unknown();
}

}  // namespace

std::unique_ptr<Layer> make_fourier(const Node& node, const Cpu& cpu) {
  const bool is_dft = is(&node, "DFT");
  if ((!is_dft && !is(&node, "STFT")) || !is_float_tensor(node.inputs[0]) ||
      !node.output()->info.shape)
    return nullptr;
  std::optional<size_t> axis;
  Dim length = Dim::unknown();
  if (is_dft) {
    const Value* given = node.input(2);
    if (given && !given->is_constant()) return nullptr;
    axis = dft_axis(node, given ? std::optional(constant_size(given).value()) : std::nullopt,
                    rank_of(node.output()));
    const Value* whole = node.attributes.flag("inverse") ? node.output() : node.inputs[0];
    length = node.input(1) ? constant_size(node.input(1)) : (*whole->info.shape)[*axis];
  } else if (const Value* window = node.input(kWindow)) {
    if (is_float_tensor(window)) length = product(*window->info.shape);
  } else if (node.input(kFrameLength)) {
    length = constant_size(node.input(kFrameLength));
  }
  if (!length.is_constant() || length.value() < 1 || length.value() > kLongestTransform)
    return nullptr;
  const auto count = static_cast<size_t>(length.value());
  for (size_t rest = count; rest > 1; rest /= next_radix(rest)) {
    if (next_radix(rest) > kLargestKernelRadix) return nullptr;
  }
  return std::make_unique<FourierLayer>(node, cpu, count, axis);
}

}  // namespace twinfer::engine
