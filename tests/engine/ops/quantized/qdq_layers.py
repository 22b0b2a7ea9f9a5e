"""One Conv, Gemm or MatMul between DequantizeLinear and QuantizeLinear, and its QLinear twin."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from case import EXACT, Case, Tolerance
from graph_builder import BATCH, Dynamic, Graph, Value
from onnx import TensorProto, helper
from quantized_layers import (
    BYTES,
    SIGN_PAIRS,
    Quantized,
    qdq_conv,
    quantize,
    quantized_bias,
    quantized_input,
    quantized_weights,
    zero_point,
)

LENGTH = Dynamic("length", 9, 5)
# Whether the weights have a scale for each channel, and whether they are symmetric.
WEIGHT_FORMS = list(itertools.product((True, False), (True, False)))

# Input channels, output channels, the kernel, and attributes.
CONVOLUTIONS: dict[str, tuple[int, int, list[int], dict[str, Any]]] = {
    "pointwise": (24, 70, [1, 1], {}),
    "pointwise_odd": (13, 7, [1, 1], {}),
    "pointwise_strided": (10, 17, [1, 1], {"strides": [2, 2]}),
    "padded": (16, 20, [3, 3], {"pads": [1, 1, 1, 1]}),
    "strided_wide": (33, 35, [3, 3], {"strides": [2, 2], "pads": [0, 0, 1, 1]}),
    "dilated": (5, 9, [3, 2], {"dilations": [2, 3], "pads": [3, 0, 1, 2]}),
    "grouped": (15, 21, [3, 3], {"group": 3, "auto_pad": "SAME_UPPER"}),
    "depthwise": (67, 67, [3, 3], {"group": 67, "pads": [1, 1, 1, 1]}),
    "depthwise_strided": (16, 16, [5, 5], {"group": 16, "strides": [2, 2], "pads": [2, 1, 2, 2]}),
    "depthwise_dilated": (5, 5, [3, 3], {"group": 5, "dilations": [2, 2], "pads": [2, 2, 2, 2]}),
    "depthwise_multiplied": (3, 6, [3, 3], {"group": 3}),
    "first_layer": (3, 18, [7, 7], {"strides": [2, 2], "pads": [3, 3, 3, 3]}),
    "first_layer_grey": (1, 8, [3, 3], {"pads": [1, 1, 1, 1]}),
    "one_dimension": (11, 19, [5], {"strides": [2], "pads": [2, 1]}),
    "depthwise_one_dimension": (9, 9, [3], {"group": 9, "pads": [2, 0]}),
    "three_dimensions": (2, 3, [2, 3, 2], {"pads": [1, 1, 0, 0, 1, 1]}),
}


def _convolutions() -> Iterator[Case]:
    for turn, (name, (inputs, outputs, kernel, attributes)) in enumerate(CONVOLUTIONS.items()):
        graph = Graph(f"conv_{name}")
        shape = (outputs, inputs // attributes.get("group", 1), *kernel)
        twins = {}
        # Each sign pair meets each form of weights in turn.
        for index, (first, second) in enumerate(SIGN_PAIRS.values()):
            per_channel, symmetric = WEIGHT_FORMS[(index + turn) % len(WEIGHT_FORMS)]
            x = quantized_input(graph, first, BATCH, inputs, LENGTH, *[7, 4][: len(kernel) - 1])
            w = quantized_weights(
                graph, second, shape, 0, per_channel=per_channel, symmetric=symmetric
            )
            bias = quantized_bias(x, w, outputs)
            y = quantize(x.op("Conv", w.real(), bias.real(), **attributes), first)
            linear = graph.op(
                "QLinearConv", *x.parts, *w.parts, y.scale, y.zero_point, bias.data, **attributes
            )
            twins |= {y.data: y.data, linear: y.data}
        yield graph.case_matching(twins, EXACT)


def _matrix_products() -> Iterator[Case]:
    for name, (first, second) in SIGN_PAIRS.items():
        graph = Graph(f"matmul_{name}")
        twins = {}
        for (depth, columns), (per_channel, symmetric) in zip(
            ((64, 64), (67, 131), (3, 5), (257, 1)), WEIGHT_FORMS, strict=True
        ):
            x = quantized_input(graph, first, BATCH, LENGTH, depth)
            w = quantized_weights(
                graph, second, (depth, columns), 1, per_channel=per_channel, symmetric=symmetric
            )
            y = quantize(x.real() @ w.real(), first)
            linear = graph.op("QLinearMatMul", *x.parts, *w.parts, y.scale, y.zero_point)
            twins |= {y.data: y.data, linear: y.data}
        yield graph.case_matching(twins, EXACT)

        graph = Graph(f"matmul_of_activations_{name}")
        a = quantized_input(graph, first, BATCH, 2, LENGTH, 19)
        b = quantized_input(graph, second, BATCH, 2, 19, LENGTH, offset=9)
        y = quantize(a.real() @ b.real(), first, 2**-3)
        linear = graph.op("QLinearMatMul", *a.parts, *b.parts, y.scale, y.zero_point)
        yield graph.case_matching({y.data: y.data, linear: y.data}, EXACT)

        graph = Graph(f"gemm_{name}")
        x = quantized_input(graph, first, BATCH, 45)
        twins = {}
        for turn, (per_channel, symmetric) in enumerate(WEIGHT_FORMS):
            transposed = turn in {0, 3}
            w = quantized_weights(
                graph,
                second,
                (37, 45) if transposed else (45, 37),
                int(not transposed),
                per_channel=per_channel,
                symmetric=symmetric,
            )
            bias = quantized_bias(x, w, 37)
            y = quantize(x.op("Gemm", w.real(), bias.real(), transB=transposed), first)
            linear = graph.microsoft(
                "QGemm", *x.parts, *w.parts, bias.data, y.scale, y.zero_point, transB=transposed
            )
            twins |= {y.data: y.data, linear: y.data}
        yield graph.case_matching(twins, EXACT)


def _extremes() -> Iterator[Case]:
    """Two products of 255 and -128 overflow 16 bits, as some instructions would sum them."""
    for name, (first, second) in SIGN_PAIRS.items():
        graph = Graph(f"extremes_{name}")
        low, high = np.iinfo(first).min, np.iinfo(first).max
        ends = np.array([np.iinfo(second).min, np.iinfo(second).max] * 9, second)
        image = np.full((3, 18, 4, 5), high, first)
        image[1], image[2, ::2] = low, low
        pixels, rows = graph.input_of(image), graph.input_of(image.reshape(3, 2, 180))
        one = np.array(1, np.float32)
        outputs = []
        # With the zero points at the far ends, the factors reach 255 x 255.
        for x_zero, w_zero in ((0, 0), (low, ends[1]), (high, ends[0])):
            products: list[tuple[Value, str, tuple[int, ...], dict[str, Any]]] = [
                (pixels, "Conv", (18, 3, 3), {"pads": [1] * 4}),
                (pixels, "Conv", (18, 1, 1), {}),
                (pixels, "Conv", (1, 3, 3), {"group": 18}),
                (rows, "MatMul", (180,), {}),
            ]
            for data, op, shape, attributes in products:
                numbers = np.stack([np.full(shape, end) for end in ends], -int(op == "MatMul"))
                x = Quantized(data, one, np.array(x_zero, first))
                w = Quantized(graph.constant(numbers), one, np.array(w_zero, second))
                scale = 2.0 ** int(np.log2(np.prod(shape)) + 10)
                outputs.append(quantize(x.op(op, w.real(), **attributes), first, scale).data)
        yield graph.case(*outputs, tolerance=EXACT)


def _blocks() -> Iterator[Case]:
    types = {
        "int8": (TensorProto.INT8, -128, 127),
        "uint8": (TensorProto.UINT8, 0, 255),
        "int4": (TensorProto.INT4, -8, 7),
        "uint4": (TensorProto.UINT4, 0, 15),
    }
    for name, (element_type, low, high) in types.items():
        graph = Graph(f"matmul_in_blocks_of_{name}", opset=21)
        dtype = helper.tensor_dtype_to_np_dtype(element_type)
        x = quantized_input(graph, np.uint8, BATCH, LENGTH, 80)
        outputs = []
        for size, has_zero_points in ((16, False), (32, True), (7, True)):
            shape = (-(-80 // size), 21)
            numbers = graph.random.integers(low, high, (80, 21), endpoint=True).astype(dtype)
            scales = 2.0 ** graph.random.integers(-4, -2, shape) / (high - low + 1)
            zero_points = graph.random.integers(low, high, shape, endpoint=True).astype(dtype)
            parts = numbers, scales.astype(np.float32), zero_points if has_zero_points else None
            y = x.real() @ graph.op("DequantizeLinear", *parts, axis=0, block_size=size)
            outputs.append(quantize(y, np.uint8).data)
        yield graph.case(*outputs, tolerance=EXACT)


def _near_misses() -> Iterator[Case]:
    """What an integer kernel must either do in full or leave alone."""
    graph = Graph("near_misses_of_conv", opset=21)
    x = quantized_input(graph, np.uint8, BATCH, 6, 5, 5)
    w = quantized_weights(graph, np.int8, (6, 6, 3, 3), 0)
    bias = quantized_bias(x, w, 6)
    by_channel = Quantized(x.data, w.scale, zero_point(np.uint8, np.arange(6)), 1)
    shared = qdq_conv(x, 6, 6, 1)
    products = [
        x.op("Conv", w.real()),
        x.op("Conv", w.real(), np.arange(6, dtype=np.float32) / 8),
        x.op("Conv", w.real(), replace(bias, scale=bias.scale * 2).real()),
        x.op("Conv", w.real(), replace(bias, scale=bias.scale / 2).real()),
        x.op("Conv", replace(w, axis=1).real()),
        x.op("Conv", replace(w, scale=w.scale * np.array([1, -1] * 3, np.float32)).real()),
        x.op("Conv", graph.op("DequantizeLinear", w.data, w.scale, axis=-4)),
        x.op("Conv", quantize(graph.constant(graph.normal(6, 6, 1, 1)), np.int8).real()),
        x.op("ConvTranspose", replace(w, axis=1).real(), strides=[2, 2]),
        by_channel.op("Conv", w.real()),
        shared,
    ]
    yield graph.case(
        *(quantize(y, np.uint8).data for y in products),
        quantize(shared, np.int8, 2**-4).data,
        quantize(qdq_conv(x, 6, 6, 1), np.int8).data,
        qdq_conv(x, 6, 6, 1).op("QuantizeLinear", 2.0**-5),
        qdq_conv(x, 6, 6, 1).op("QuantizeLinear", w.scale * 16, w.zero_point),
        qdq_conv(x, 6, 6, 1).op("QuantizeLinear", 2.0**-12, np.array(5, np.int16)),
        tolerance=EXACT,
    )

    graph = Graph("near_misses_of_gemm")
    x = quantized_input(graph, np.int8, 12, 12)
    w = quantized_weights(graph, np.int8, (12, 12), 1, symmetric=False)
    bias = quantized_bias(x, w, 12)
    batched = quantized_weights(graph, np.uint8, (2, 12, 5), 2)
    products = [
        x.op("Gemm", w.real(), bias.real(), alpha=0.5, beta=2.0),
        x.op("Gemm", w.real(), bias.real(), transA=1),
        x.op("Gemm", w.real(), bias.real(), transB=1),
        x.op("Gemm", w.real(), x.real()),
        x.real() @ replace(w, axis=0).real(),
        x.real() @ w.real() + bias.real(),
        x.real() @ batched.real(),
        w.real() @ x.real(),
    ]
    yield graph.case(*(quantize(y, np.int8).data for y in products), tolerance=EXACT)

    graph = Graph("outputs_left_in_float")
    x = quantized_input(graph, np.uint8, BATCH, 6, 5, 12)
    w = quantized_weights(graph, np.int8, (12, 9), 1)
    only_weights = graph.input(BATCH, 12) @ w.real()
    yield graph.case(qdq_conv(x, 6, 7, 3), qdq_conv(x, 6, 7, 1).op("Relu"), only_weights)


def _any_scales() -> Iterator[Case]:
    """Floats round where integer sums do not, which can move a result by one step at a tie."""
    step = 0.0371
    for dtype in BYTES:
        graph = Graph(f"any_scales_{np.dtype(dtype)}")
        x = quantize(graph.input(BATCH, 40, LENGTH, 6), dtype, 0.0273)
        outputs = []
        for shape, group in (((40, 40, 3, 3), 1), ((40, 40, 1, 1), 1), ((40, 1, 3, 3), 40)):
            w = quantized_weights(graph, np.int8, shape, 0)
            w = replace(w, scale=w.scale * graph.positive(40))
            y = x.op("Conv", w.real(), quantized_bias(x, w, 40).real(), group=group, pads=[1] * 4)
            outputs.append(quantize(y, dtype, step).real())
        yield graph.case(*outputs, tolerance=Tolerance(absolute=step, of_largest=2**-23))


def cases() -> Iterator[Case]:
    yield from _convolutions()
    yield from _matrix_products()
    yield from _extremes()
    yield from _blocks()
    yield from _near_misses()
    yield from _any_scales()
