// MatMul and Gemm.
#include "engine/ops/linalg/matmul.h"

#include <cmath>

#include "engine/core/strided_walk.h"
#include "engine/core/time_limit.h"
#include "engine/ops/catalog.h"
#include "engine/ops/rules.h"

namespace twinfer::engine {
namespace {

template <class Size>
std::span<const Size> batch_of(std::span<const Size> shape) {
  return shape.first(std::max<size_t>(shape.size(), 2) - 2);
}

Dims batch_dims(const Dims& shape) {
  const auto batch = batch_of<Dim>(shape);
  return {batch.begin(), batch.end()};
}

}  // namespace

Dims matmul_shape(const Dims& a, const Dims& b) {
  if (a.empty() || b.empty() || never_equal(a.back(), b[batch_of<Dim>(b).size()])) {
    reject({"cannot multiply shapes ", to_text(a), " and ", to_text(b)});
  }
  Dims shape = broadcast(batch_dims(a), batch_dims(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

MatrixBatch::MatrixBatch(ShapeView a, ShapeView b, ShapeView output)
    : rows(a.size() > 1 ? static_cast<size_t>(a[a.size() - 2]) : 1),
      depth(static_cast<size_t>(a.back())),
      columns(b.size() > 1 ? static_cast<size_t>(b.back()) : 1),
      batch(output.first(std::max(batch_of(a).size(), batch_of(b).size()))),
      a_strides(broadcast_strides(batch_of(a), batch.size())),
      b_strides(broadcast_strides(batch_of(b), batch.size())) {}

namespace {

/// `Wide` is double, or uint64_t so that integers wrap.
template <class Wide>
constexpr ElementType kWideType =
    std::is_integral_v<Wide> ? ElementType::int64 : ElementType::float64;

template <class Wide>
Tensor multiply(Allocator& allocator, const TensorView& a, const TensorView& b, ShapeView shape) {
  const ElementType type = kWideType<Wide>;
  const Tensor left = converted(allocator, a, type);
  const Tensor right = converted(allocator, b, type);
  Tensor result(allocator, type, shape);
  Wide* out = result.as<Wide>();
  const MatrixBatch size(a.shape, b.shape, shape);
  StridedWalk(size.batch, {size.a_strides, size.b_strides}).for_each_element([&](const auto& at) {
    const Wide* x = left.as<Wide>() + static_cast<size_t>(at[0]) * size.rows * size.depth;
    const Wide* w = right.as<Wide>() + static_cast<size_t>(at[1]) * size.depth * size.columns;
    for (size_t row = 0; row < size.rows; ++row, out += size.columns) {
      count_work(size.depth * size.columns);
      std::fill_n(out, size.columns, 0);
      for (size_t k = 0; k < size.depth; ++k, ++x) {
        for (size_t n = 0; n < size.columns; ++n) out[n] += *x * w[k * size.columns + n];
      }
    }
  });
  return result;
}

void matmul_rule(const Inference& node) {
  node.set_shape(matmul_shape(node.shape(0), node.shape(1)));
}

void matmul(const Invocation& call) {
  const auto run = is_floating(call.output().type) ? multiply<double> : multiply<uint64_t>;
  convert(run(call.allocator, call.inputs[0], call.inputs[1], call.output().shape).view(),
          call.output());
}

void gemm_shape(const Inference& node) {
  const auto matrix = [&](size_t input, const char* transposed) {
    const Dims shape = node.inputs[input]->shape.value_or(Dims(2, Dim::unknown()));
    if (shape.size() != 2) reject({"input ", input, " must be a matrix, not ", to_text(shape)});
    return node.attributes.flag(transposed) ? Dims{shape[1], shape[0]} : shape;
  };
  const Dims shape = matmul_shape(matrix(0, "transA"), matrix(1, "transB"));
  if (node.has(2) && node.inputs[2]->shape) require_broadcast_to(node.shape(2), shape, "the bias");
  node.set_shape(shape);
}

template <class Wide>
void gemm_as(const Invocation& call, Wide alpha, Wide beta) {
  const auto matrix = [&](size_t index, const char* transposed) {
    const TensorView& input = call.inputs[index];
    const Permutation order = call.attributes.flag(transposed) ? Shape{1, 0} : Shape{0, 1};
    Tensor result(call.allocator, input.type, permuted(Shape(input.shape), order));
    transpose(input, order, result.bytes().data());
    return result;
  };
  const ShapeView shape = call.output().shape;
  const Tensor result =
      multiply<Wide>(call.allocator, matrix(0, "transA").view(), matrix(1, "transB").view(), shape);
  const Tensor bias =
      call.input(2) ? converted(call.allocator, call.inputs[2], kWideType<Wide>) : Tensor();
  auto* out = result.as<Wide>();
  StridedWalk(shape, {broadcast_strides(bias.shape(), 2)}).for_each_element([&](const auto& at) {
    *out *= alpha;
    if (bias && beta != 0) *out += beta * bias.as<Wide>()[at[0]];
    ++out;
  });
  convert(result.view(), call.output());
}

void gemm(const Invocation& call) {
  const double alpha = call.attributes.real("alpha", 1);
  const double beta = call.attributes.real("beta", 1);
  const auto is_whole = [](double x) { return std::floor(x) == x && std::fabs(x) < 0x1p63; };
  if (is_floating(call.output().type) || !is_whole(alpha) || !is_whole(beta)) {
    return gemm_as(call, alpha, beta);
  }
  const auto wrapped = [](double x) { return static_cast<uint64_t>(static_cast<int64_t>(x)); };
  gemm_as(call, wrapped(alpha), wrapped(beta));
}

constexpr auto kOperators = std::to_array<Operator>({
    {"MatMul", 2, 2, all_numeric, matmul_rule, matmul},
    {{"Gemm", "alpha beta transA transB"}, 2, 3, all_numeric, gemm_shape, gemm, Operator::kAnyRank},
});

}  // namespace

std::span<const Operator> matmul_operators() { return kOperators; }

}  // namespace twinfer::engine
