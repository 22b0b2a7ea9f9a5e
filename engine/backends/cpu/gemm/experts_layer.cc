// MoE and QMoE. An expert's two products are layers of their own, and take all its tokens at once.
#include <cmath>
#include <cstring>

#include "engine/backends/cpu/job_layer.h"
#include "engine/backends/cpu/layers.h"
#include "engine/ops/catalog.h"
#include "engine/ops/fused.h"
#include "engine/ops/linalg/experts.h"

namespace twinfer::engine {
namespace {

/// One expert's part of a tensor that holds them all. No tensor gives none.
Tensor part_of(const Tensor& all, size_t expert, Allocator& allocator) {
  if (!all) return {};
  Tensor part(allocator, all.type(), ShapeView(all.shape()).subspan(1));
  std::ranges::copy(all.bytes().subspan(expert * part.bytes().size(), part.bytes().size()),
                    part.bytes().data());
  return part;
}

/// Makes the layers of one product.
class ProductMaker {
 public:
  ProductMaker(const Node& node, const Cpu& cpu, const Experts& experts,
               const Experts::Product& inputs)
      : cpu_(cpu),
        allocator_(cpu.context().allocator),
        experts_(experts),
        accuracy_level_(node.attributes.integer("accuracy_level", 0)),
        weights_(read(node, inputs.weights)),
        bias_(read(node, inputs.bias)),
        scales_(read(node, inputs.scales)),
        zero_points_(read(node, inputs.zero_points)) {}

  [[nodiscard]] std::unique_ptr<Layer> make(size_t expert) const {
    std::array<Value, 6> values;
    Node node{.inputs = {values.data()}};
    const auto give = [&](size_t input, const Tensor& tensor) {
      if (!tensor) return;
      node.inputs.resize(std::max(node.inputs.size(), input + 1));
      (node.inputs[input] = &values[input])->info = TensorInfo(tensor);
    };
    const Tensor weights = part_of(weights_, expert, allocator_);
    if (!experts_.bits) {
      node.op = &operator_named(affine::kMatMul);
      node.attributes.set_integer("transB", 1);
      give(affine::kWeights, weights);
      give(affine::kBias, part_of(bias_, expert, allocator_));
      return make_dense(node, cpu_);
    }

    // A column with one scale becomes blocks that all have it.
    constexpr size_t kBlockOfColumn = 128;
    const size_t block = experts_.block_size ? experts_.block_size : kBlockOfColumn;
    const auto columns = static_cast<size_t>(weights.shape()[0]);
    const size_t depth = static_cast<size_t>(weights.shape()[1]) * 8 / experts_.bits;
    const size_t blocks = ceil_div(depth, block);
    const size_t stored_blocks = experts_.blocks_in(depth);
    const Shape shape{weights.shape()[0], static_cast<int64_t>(blocks)};
    const Tensor scales(allocator_, ElementType::float32, shape);
    const Tensor zero_points =
        zero_points_ ? Tensor(allocator_, ElementType::float32, shape) : Tensor();
    for (size_t i = 0; i < scales.size(); ++i) {
      const size_t row = expert * columns + i / blocks;
      const size_t stored = i % blocks % stored_blocks;
      scales.as<float>()[i] =
          static_cast<float>(element_at<double>(scales_.view(), row * stored_blocks + stored));
      if (zero_points) {
        zero_points.as<float>()[i] = static_cast<float>(
            experts_.zero_point(zero_points_.view(), columns, stored_blocks, row, stored));
      }
    }
    node.op = &operator_named("com.microsoft.MatMulNBits");
    node.attributes.set_integer("K", static_cast<int64_t>(depth))
        .set_integer("N", shape[0])
        .set_integer("bits", static_cast<int64_t>(experts_.bits))
        .set_integer("block_size", static_cast<int64_t>(block))
        .set_integer("accuracy_level", experts_.block_size ? accuracy_level_ : 0);
    give(1, padded(weights, blocks * block * experts_.bits / 8));
    give(2, scales);
    give(3, zero_points);
    give(5, part_of(bias_, expert, allocator_));
    return make_block_matmul(node, cpu_);
  }

 private:
  static Tensor read(const Node& node, size_t input) {
    return node.input(input) ? node.inputs[input]->read() : Tensor();
  }

  [[nodiscard]] Tensor padded(const Tensor& rows, size_t bytes) const {
    const auto given = static_cast<size_t>(rows.shape()[1]);
    Tensor result =
        zeros(allocator_, rows.type(), Shape{rows.shape()[0], static_cast<int64_t>(bytes)});
    for (size_t row = 0; row * given < rows.size(); ++row)
      std::memcpy(result.as<uint8_t>() + row * bytes, rows.as<uint8_t>() + row * given, given);
    return result;
  }

  const Cpu& cpu_;
  Allocator& allocator_;
  const Experts& experts_;
  int64_t accuracy_level_;
  Tensor weights_;
  Tensor bias_;
  Tensor scales_;
  Tensor zero_points_;
};

/// A product's operands, for so many rows.
class Rows {
 public:
  Rows(size_t rows, float* in, size_t depth, float* out, size_t columns)
      : shapes_{Shape{static_cast<int64_t>(rows), static_cast<int64_t>(depth)},
                Shape{static_cast<int64_t>(rows), static_cast<int64_t>(columns)}},
        input_{ElementType::float32, shapes_[0], reinterpret_cast<std::byte*>(in)},
        output_{ElementType::float32, shapes_[1], reinterpret_cast<std::byte*>(out)} {}

  [[nodiscard]] Operands operands() const { return {{&input_, 1}, {&output_, 1}}; }

 private:
  std::array<Shape, 2> shapes_;
  TensorView input_;
  TensorView output_;
};

class ExpertsLayer final : public JobLayer<ExpertsLayer> {
 public:
  ExpertsLayer(const Node& node, const Cpu& cpu) : cpu_(cpu), experts_(node) {
    const Shape first = settled_shape(node.inputs[experts_.products[0].weights]->info);
    first_width_ = static_cast<size_t>(first[1]);
    inner_ = first_width_ / (experts_.activation == Experts::Activation::swiglu ? 2 : 1);
    layers_.resize(static_cast<size_t>(first[0]));
    for (size_t i = 0; i < 2; ++i) {
      const ProductMaker maker(node, cpu, experts_, experts_.products[i]);
      for (size_t expert = 0; expert < layers_.size(); ++expert)
        layers_[expert][i] = maker.make(expert);
    }
  }

  [[nodiscard]] bool has_packed(size_t input) const override {
    return input > Experts::kScores && input != experts_.mixing_weights;
  }

 private:
  friend JobLayer;

  struct Share {
    size_t expert;
    size_t token;
    float weight;
  };

  struct Job {
    Job(const ExpertsLayer& layer, const Operands& operands, Scratch& scratch)
        : features(static_cast<size_t>(operands.output().shape.back())),
          tokens(operands.output().size() / features),
          choices(scratch.take<Experts::Choice>(layer.layers_.size())),
          shares(scratch.take<Share>(uint64_t{tokens} * layer.experts_.chosen)),
          outer(scratch.take<float>(uint64_t{tokens} * features)),
          first(scratch.take<float>(uint64_t{tokens} * layer.first_width_)),
          inner(scratch.take<float>(uint64_t{tokens} * layer.inner_)),
          of_products(scratch.take<std::byte>(std::max(
              layer.layers_[0][0]->scratch_bytes(layer.first_product(*this, tokens).operands()),
              layer.layers_[0][1]->scratch_bytes(
                  layer.second_product(*this, tokens).operands())))) {}

    size_t features;
    size_t tokens;
    Experts::Choice* choices;
    Share* shares;
    // One expert's rows: its inputs and then its results, its first product, and that activated.
    float* outer;
    float* first;
    float* inner;
    std::byte* of_products;
  };

  [[nodiscard]] Rows first_product(const Job& job, size_t rows) const {
    return {rows, job.outer, job.features, job.first, first_width_};
  }
  [[nodiscard]] Rows second_product(const Job& job, size_t rows) const {
    return {rows, job.inner, inner_, job.outer, job.features};
  }

  void run_job(const Job& job, const Operands& operands) const {
    Share* end = job.shares;
    for (size_t token = 0; token < job.tokens; ++token) {
      experts_.route(operands, token, {job.choices, layers_.size()});
      for (const auto& [expert, weight] : std::span(job.choices, experts_.chosen))
        *end++ = {expert, token, static_cast<float>(weight)};
    }
    std::ranges::sort(job.shares, end, {},
                      [](const Share& share) { return std::pair(share.expert, share.token); });
    std::fill_n(operands.output().as<float>(), operands.output().size(), 0.F);
    for (Share* begin = job.shares; begin < end;) {
      Share* next = std::find_if(begin, end,
                                 [&](const Share& share) { return share.expert != begin->expert; });
      run_expert(job, {begin, next}, operands);
      begin = next;
    }
  }

  void run_expert(const Job& job, std::span<const Share> shares, const Operands& operands) const {
    const KernelTable& kernels = cpu_.kernels();
    const auto& [first, second] = layers_[shares[0].expert];
    const size_t features = job.features;
    const auto for_rows = [&](size_t length, FunctionRef<void(size_t row)> visit) {
      cpu_.for_work(kOperationsPerElement * shares.size() * length)
          .for_ranges(shares.size(), [&](size_t begin, size_t end) {
            for (size_t row = begin; row < end; ++row) visit(row);
          });
    };
    for_rows(features, [&](size_t row) {
      std::copy_n(operands.inputs[Experts::kData].as<float>() + shares[row].token * features,
                  features, job.outer + row * features);
    });
    first->run(first_product(job, shares.size()).operands(), job.of_products);
    for_rows(first_width_, [&](size_t row) {
      activate(job.first + row * first_width_, job.inner + row * inner_);
    });
    second->run(second_product(job, shares.size()).operands(), job.of_products);
    for_rows(features, [&](size_t row) {
      float* result = job.outer + row * features;
      float* sums = operands.output().as<float>() + shares[row].token * features;
      kernels.multiply({result, 1}, {&shares[row].weight, 0}, result, features);
      kernels.add({sums, 1}, {result, 1}, sums, features);
    });
  }

  /// It overwrites `first`.
  void activate(float* first, float* out) const {
    using enum Activation::Kind;
    const auto apply = [&](const Activation& activation, const float* from, float* to) {
      cpu_.kernels().activate(activation, from, to, 1, inner_, 0);
    };
    if (experts_.activation != Experts::Activation::swiglu) {
      constexpr std::array<Activation, 5> kByName{
          {{clamp, 0, INFINITY}, {gelu_tanh}, {swish, 1}, {}, {identity}}};
      return apply(kByName[static_cast<size_t>(experts_.activation)], first, out);
    }
    const size_t step = experts_.is_interleaved ? 2 : 1;
    const float* linear = first + (experts_.is_interleaved ? 1 : inner_);
    for (size_t i = 0; i < inner_; ++i) {
      out[i] = first[i * step];
      first[i] = linear[i * step];
    }
    apply({clamp, -INFINITY, experts_.limit}, out, out);
    apply({swish, experts_.alpha}, out, out);
    apply({clamp, -experts_.limit, experts_.limit, 1, experts_.beta}, first, first);
    cpu_.kernels().multiply({out, 1}, {first, 1}, out, inner_);
  }

  Cpu cpu_;
  Experts experts_;
  size_t first_width_;
  size_t inner_;
  std::vector<std::array<std::unique_ptr<Layer>, 2>> layers_;
};

}  // namespace

std::unique_ptr<Layer> make_experts(const Node& node, const Cpu& cpu) {
  if (!is(&node, "com.microsoft.MoE") && !is(&node, "com.microsoft.QMoE")) return nullptr;
  // The rules have checked the weights only if they knew every rank.
  const size_t mixing_weights = Experts(node).mixing_weights;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Value* input = node.inputs[i];
    if (!input) continue;
    const bool is_weight = i > Experts::kScores && i != mixing_weights;
    if (!input->info.shape ||
        (is_weight && (!input->is_constant() || product(*input->info.shape).is(0))))
      return nullptr;
  }
  return takes_float64(node) ? nullptr : std::make_unique<ExpertsLayer>(node, cpu);
}

}  // namespace twinfer::engine
