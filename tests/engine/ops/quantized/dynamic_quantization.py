"""Products whose input is quantized in each run. One range serves all rows, so none has BATCH."""

import itertools
from collections.abc import Iterator

import numpy as np

from case import Case
from graph_builder import Dynamic, Graph, Value
from layers import longhand_gelu
from onnx import TensorProto
from quantized_layers import BYTES, Quantized, quantized_input, quantized_weights

LENGTH = Dynamic("length", 13, 1)


def _quantized(x: Value) -> list[Value]:
    return x.graph.op_with_outputs(3, "DynamicQuantizeLinear", x)


def _product(op: str, x: list[Value], w: Quantized, **attributes: object) -> Value:
    """As onnxruntime's quantize_dynamic writes it."""
    data, scale, zero_point = x
    sums = data.op(op, w.data, zero_point, w.zero_point, **attributes)
    by_channel = op == "ConvInteger" and w.axis is not None
    return sums.op("Cast", to=TensorProto.FLOAT) * (
        scale * (w.scale.reshape(-1, 1, 1) if by_channel else w.scale)
    )


def _real(x: list[Value]) -> Value:
    """For a twin in floats, since onnxruntime saturates pairs of products on some machines."""
    return x[0].op("DequantizeLinear", *x[1:])


def _matrix_products() -> Iterator[Case]:
    for dtype, per_channel in itertools.product(BYTES, (False, True)):
        graph = Graph(f"matmul_{np.dtype(dtype)}_per_{'channel' if per_channel else 'tensor'}")
        twins = {}
        for depth, columns, symmetric in ((64, 96, True), (131, 35, False), (3, 2, False)):
            source = graph.input(2, LENGTH, depth)
            x, bias = _quantized(source), graph.normal(columns)
            w, other = (
                quantized_weights(
                    graph, dtype, (depth, columns), 1, per_channel=per_channel, symmetric=symmetric
                )
                for _ in range(2)
            )
            y, residual = _real(x) @ w.real(), graph.input(2, LENGTH, columns)
            twins |= {
                _product("MatMulInteger", x, other): _real(x) @ other.real(),
                bias + _product("MatMulInteger", x, w) + residual: bias + y + residual,
                longhand_gelu(_product("MatMulInteger", x, w) + bias): longhand_gelu(y + bias),
                graph.microsoft("DynamicQuantizeMatMul", source, *w.parts, bias): y + bias,
            }
        yield graph.case_matching(twins)

    graph = Graph("ranges")
    source = graph.input(LENGTH, 21)
    w = quantized_weights(graph, np.int8, (21, 9), 1)
    ranges = map(_quantized, (source.op("Abs"), -1.0 - source.op("Abs"), source * 0.0))
    yield graph.case_matching(
        {_product("MatMulInteger", x, w): _real(x) @ w.real() for x in ranges}
    )

    # With uint8 on both sides, onnxruntime's sums are exact on every machine.
    graph = Graph("inner_values_used")
    x = _quantized(graph.input(LENGTH, 21))
    w = quantized_weights(graph, np.uint8, (21, 9), 1, symmetric=False)
    sums = x[0].op("MatMulInteger", w.data, x[2], w.zero_point)
    floats = sums.op("Cast", to=TensorProto.FLOAT)
    yield graph.case(*x, sums, floats * (x[1] * w.scale), floats * (x[1] + w.scale))


def _convolutions() -> Iterator[Case]:
    for dtype in BYTES:
        graph = Graph(f"conv_{np.dtype(dtype)}")
        x = _quantized(graph.input(2, 10, LENGTH, 7))
        twins = {}
        for shape, group, per_channel in (
            ((17, 10, 3, 3), 1, False),
            ((6, 10, 1, 1), 1, True),
            ((6, 5, 3, 3), 2, False),
            ((10, 1, 3, 3), 10, False),
        ):
            w = quantized_weights(graph, dtype, shape, 0, per_channel=per_channel, symmetric=False)
            window = {"group": group, "pads": [shape[2] // 2] * 4, "strides": [1, 2]}
            bias = graph.normal(shape[0], 1, 1)
            y = _product("ConvInteger", x, w, **window) + bias
            twins[y.op("Relu")] = (_real(x).op("Conv", w.real(), **window) + bias).op("Relu")
        yield graph.case_matching(twins)


def _fused_by_onnxruntime() -> Iterator[Case]:
    graph = Graph("microsoft_products")
    x, floats = quantized_input(graph, np.uint8, 2, LENGTH, 16), graph.input(2, LENGTH, 16)
    w = quantized_weights(graph, np.uint8, (16, 48), 1, symmetric=False)
    bias = graph.normal(48)
    factors = (x.data, w.data, x.scale, w.scale)
    yield graph.case(
        graph.microsoft("MatMulIntegerToFloat", *factors),
        graph.microsoft("MatMulIntegerToFloat", *factors, x.zero_point, w.zero_point, bias),
        graph.microsoft("DynamicQuantizeMatMul", floats, *w.parts, bias),
        graph.microsoft("DynamicQuantizeMatMul", floats, w.data, w.scale),
    )

    graph = Graph("microsoft_attention")
    x = quantized_input(graph, np.uint8, 2, 5, 16)
    w = quantized_weights(graph, np.uint8, (16, 48), 1, symmetric=False)
    first, zero_points = (x.data, w.data, bias, x.scale, w.scale), (x.zero_point, w.zero_point)
    lengths = graph.input_of(np.array([5, 3], np.int32))
    with_past = (*first, None, *zero_points, graph.input(2, 2, 4, 3, 4))
    yield graph.case(
        graph.microsoft("QAttention", *first, lengths, *zero_points, num_heads=2),
        *graph.op_with_outputs(
            2, "QAttention", *with_past, num_heads=4, unidirectional=1, domain="com.microsoft"
        ),
    )

    # Unlike onnxruntime, twinfer does not round the input and each state to 8 bits.
    graph = Graph("microsoft_lstm")
    sequence = graph.input(LENGTH, 2, 7)
    twins = {}
    for direction, gates in (("forward", ()), ("bidirectional", (20,))):
        count = 2 if direction == "bidirectional" else 1
        stored, parameters, real = [], [], []
        for depth in (7, 5):
            numbers = graph.integers(np.int8, count, depth, 20)
            scale = graph.positive(count, *gates) / 256
            zero_point = graph.integers(np.int8, count, *gates) // 8
            centered = numbers.astype(np.float32) - zero_point.reshape(count, 1, -1)
            stored.append(numbers)
            parameters += [scale, zero_point]
            real.append((centered * scale.reshape(count, 1, -1)).transpose(0, 2, 1))
        rest = (graph.normal(count, 40), None, graph.input(count, 2, 5), None, None)
        attributes = {"direction": direction, "hidden_size": 5}
        operands = (sequence, *stored, *rest, *parameters)
        outputs = graph.op_with_outputs(
            3, "DynamicQuantizeLSTM", *operands, domain="com.microsoft", **attributes
        )
        expected = graph.op_with_outputs(3, "LSTM", sequence, *real, *rest, **attributes)
        twins |= dict(zip(outputs, expected, strict=True))
    yield graph.case_matching(twins)


def cases() -> Iterator[Case]:
    yield from _matrix_products()
    yield from _convolutions()
    yield from _fused_by_onnxruntime()
