"""Activations that stay 8-bit from layer to layer. The scales make every result exact."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import DTypeLike

from case import EXACT, Case
from graph_builder import BATCH, Dynamic, Graph, Value
from layers import ACTIVATIONS, clip, mean
from quantized_layers import (
    BYTES,
    Quantized,
    qdq_conv,
    quantize,
    quantized_bias,
    quantized_input,
    quantized_weights,
    zero_point,
)

LENGTH = Dynamic("length", 9, 5)


def _classify(x: Quantized, channels: int, dtype: DTypeLike) -> Value:
    pooled = quantize(x.op("GlobalAveragePool"), dtype, 2**-6)
    flat = quantize(pooled.op("Flatten"), dtype, 2**-6)
    w = quantized_weights(x.data.graph, np.int8, (10, channels), 0)
    y = flat.op("Gemm", w.real(), quantized_bias(flat, w, 10).real(), transB=1)
    return quantize(y, dtype).real()


def _residual_network(dtype: DTypeLike) -> Case:
    graph = Graph(f"residual_{np.dtype(dtype)}")
    x = quantize(graph.input(BATCH, 3, 32, 32), dtype)
    # With the zero point at the bottom, quantizing is itself a Relu, and quantizers drop the node.
    x = quantize(qdq_conv(x, 3, 12, 7, strides=[2, 2]), dtype, 2**-6, -128)
    pooled = x.op("MaxPool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = quantize(pooled, dtype, 2**-6, -128)
    y = quantize(qdq_conv(x, 12, 12, 3).op("Relu"), dtype, 2**-6, -100)
    y = quantize(qdq_conv(y, 12, 12, 3), dtype)
    x = quantize((y.real() + x.real()).op("Relu"), dtype, 2**-5, -128)
    y = quantize(qdq_conv(x, 12, 20, 3, strides=[2, 2]), dtype, 2**-4)
    # Some quantizers leave the last product of a block in float until the sum.
    x = quantize((qdq_conv(x, 12, 20, 1, strides=[2, 2]) + y.real()).op("Relu"), dtype, 2**-4, -90)
    return graph.case(x.data, _classify(x, 20, dtype), tolerance=EXACT)


def _inverted_residuals(dtype: DTypeLike) -> Case:
    graph = Graph(f"inverted_residuals_{np.dtype(dtype)}")
    x = quantize(graph.input(BATCH, 10, 8, 8), dtype)
    for _ in range(2):
        y = quantize(clip(qdq_conv(x, 10, 35, 1), 0.0, 6.0), dtype, 2**-5, -128)
        y = quantize(clip(qdq_conv(y, 35, 35, 3, group=35), -0.5, 1.5), dtype, 2**-6, -60)
        squeezed = quantize(y.op("GlobalAveragePool"), dtype, 2**-6)
        gate = quantize(qdq_conv(squeezed, 35, 35, 1), dtype)
        gate = quantize(gate.op("HardSigmoid", alpha=0.25, beta=0.5), dtype, 2**-8, -128)
        y = quantize(y.real() * gate.real(), dtype, 2**-7)
        y = quantize(qdq_conv(y, 35, 10, 1), dtype, 2**-6)
        x = quantize(x.real() + y.real(), dtype)
    return graph.case(x.data, _classify(x, 10, dtype), tolerance=EXACT)


def _branches(dtype: DTypeLike) -> Case:
    graph = Graph(f"branches_{np.dtype(dtype)}")
    x = quantized_input(graph, dtype, BATCH, 7, 6, 10)
    small = quantize(x.op("AveragePool", kernel_shape=[2, 2], strides=[2, 2]), dtype, 2**-6)
    small = quantize(qdq_conv(small, 7, 5, 1).op("LeakyRelu", alpha=0.125), dtype, 2**-6)
    doubled = small.op("Resize", None, np.array([1, 1, 2, 2], np.float32), mode="nearest")
    branches = [x, quantize(doubled, dtype, 2**-6), quantize(qdq_conv(x, 7, 9, 3), dtype)]
    joined = quantize(graph.op("Concat", *(each.real() for each in branches), axis=1), dtype)
    padded = quantize(joined.op("Pad", [0, 0, 0, 1, 0, 0, 2, 0]), dtype)
    y = quantize(qdq_conv(padded, 21, 4, 3), dtype)
    return graph.case(joined.data, y.real(), tolerance=EXACT)


def _arithmetic(dtype: DTypeLike) -> Case:
    graph = Graph(f"arithmetic_{np.dtype(dtype)}")
    x = quantized_input(graph, dtype, BATCH, 5, LENGTH, 13)
    constant = graph.constant(graph.integers(dtype, 13))
    others = [
        quantized_input(graph, dtype, BATCH, 5, LENGTH, 13, scale=2**-4, offset=31),
        quantized_input(graph, np.int8, BATCH, 5, 1, 1, scale=2**-9),
        Quantized(constant, x.scale, x.zero_point),
        x,
    ]
    results = [x.op(op, other.real()) for op in ("Add", "Sub", "Mul") for other in others]
    return graph.case(*(quantize(y, dtype).data for y in results), tolerance=EXACT)


def _pools(dtype: DTypeLike) -> Case:
    graph = Graph(f"pools_{np.dtype(dtype)}")
    x = quantized_input(graph, dtype, BATCH, 19, 7, 7)
    window = {"kernel_shape": [3, 3], "pads": [1] * 4}
    # At an unchanged scale, the mean of an odd count is never near a tie.
    odd_means = [
        x.op("AveragePool", count_include_pad=1, **window),
        x.op("AveragePool", kernel_shape=[3, 5], strides=[2, 1]),
        x.op("GlobalAveragePool"),
        mean(x.real(), 2, 3),
    ]
    rest = [
        x.op("AveragePool", kernel_shape=[2, 2], pads=[1] * 4),
        x.op("MaxPool", strides=[2, 2], ceil_mode=1, **window),
        x.op("MaxPool", kernel_shape=[2, 3], dilations=[2, 1]),
        x.op("GlobalMaxPool"),
    ]
    return graph.case(
        *(quantize(y, dtype, float(x.scale)).data for y in odd_means + rest),
        *(quantize(y, dtype).data for y in rest),
        tolerance=EXACT,
    )


def _movement(dtype: DTypeLike) -> Case:
    graph = Graph(f"movement_{np.dtype(dtype)}")
    x = quantized_input(graph, dtype, BATCH, 4, 6, 5, offset=3)
    moved = [
        x.real(),
        x.op("Transpose", perm=[0, 2, 3, 1]),
        x.op("Reshape", [0, -1, 10]),
        x.op("Slice", [1], [5], [2]),
        x.op("Gather", [3, 0], axis=1),
        x.op("Pad", [0, 0, 1, 1, 0, 0, 1, 1], 0.5),
        x.op("DepthToSpace", blocksize=2),
        x.op("Concat", x.real(), axis=3),
        *graph.op_with_outputs(2, "Split", x.real(), [1, 3], axis=1),
    ]
    outputs = [quantize(y, dtype, scale).data for y in moved for scale in (2**-6, 2**-5)]
    return graph.case(*outputs, tolerance=EXACT)


def _activations(dtype: DTypeLike) -> Case:
    """Every input value, but for those whose result is within a thousandth of a step of a tie."""
    step = 0.0173

    def apply(graph: Graph, function: Callable[[Value], Value], numbers: np.ndarray) -> Value:
        scale = np.array(0.0291, np.float32)
        return function(Quantized(graph.input_of(numbers), scale, zero_point(dtype, 5)).real())

    graph = Graph(f"activations_{np.dtype(dtype)}")
    everything = np.arange(256).astype(dtype)
    outputs = []
    for function in ACTIVATIONS.values():
        trial = Graph("trial")
        (exact,) = trial.case(apply(trial, function, everything)).samples["only"].outputs.values()
        is_clear = np.abs(exact / step % 1 - 0.5) > 1e-3
        outputs.append(
            quantize(apply(graph, function, everything[is_clear]), dtype, step, -70).data
        )
    return graph.case(*outputs, tolerance=EXACT)


def cases() -> Iterator[Case]:
    networks = (_residual_network, _inverted_residuals, _branches)
    for make_case in (*networks, _arithmetic, _pools, _movement, _activations):
        yield from map(make_case, BYTES)
