"""Quantization, 4-bit storage, and integer products."""

import itertools
from collections.abc import Iterator

import numpy as np

from case import EXACT, Array, Case
from graph_builder import BATCH, Dynamic, Graph, Value
from onnx import TensorProto, helper
from quantized_layers import BYTES

LENGTH = Dynamic("length", 7, 3)
FOUR_BITS = {"int4": (TensorProto.INT4, -8, 7), "uint4": (TensorProto.UINT4, 0, 15)}


def _packed(graph: Graph, name: str, *shape: int, raw: bool) -> tuple[Value, Array]:
    """A 4-bit constant, kept in raw_data or in int32_data, and its numbers."""
    element_type, lowest, highest = FOUR_BITS[name]
    numbers = graph.random.integers(lowest, highest, shape, endpoint=True)
    if raw:
        return graph.constant(
            numbers.astype(helper.tensor_dtype_to_np_dtype(element_type))
        ), numbers
    tensor = helper.make_tensor("", element_type, shape, numbers.ravel().tolist())
    return graph.op("Constant", value=tensor), numbers


def _granularities() -> Iterator[Case]:
    forms: dict[str, tuple[tuple[int, ...], dict[str, int]]] = {
        "per_tensor": ((), {}),
        "per_axis": ((5,), {"axis": -2}),
        "blocks_with_a_short_last": ((3, 3, 37), {"axis": 1, "block_size": 2}),
        "blocks_along_the_last_axis": ((3, 5, 3), {"axis": 2, "block_size": 16}),
    }
    for name, (shape, attributes) in forms.items():
        graph = Graph(name, opset=21)
        x = graph.input(3, 5, 37)
        outputs = []
        for dtype in (*BYTES, np.uint16, np.int16):
            scale = np.asarray(graph.positive(*shape) * 4 / np.iinfo(dtype).max, np.float32)
            parameters = (scale, graph.integers(dtype, *shape))
            y = x.op("QuantizeLinear", *parameters, **attributes)
            outputs += [y, y.op("DequantizeLinear", *parameters, **attributes)]
        for four_bits in FOUR_BITS:
            scale = np.asarray(graph.positive(*shape) / 4, np.float32)
            zero_point, _ = _packed(graph, four_bits, *shape, raw=True)
            y = x.op("QuantizeLinear", scale, zero_point, **attributes)
            outputs.append(y.op("DequantizeLinear", scale, zero_point, **attributes))
        yield graph.case(*outputs, tolerance=EXACT)


def _quantization() -> Iterator[Case]:
    graph = Graph("ties_and_saturation", opset=10)
    x = graph.input_of(np.array([-1e30, -1.25, -0.75, -0.25, 0.25, 0.75, 63.25, 63.75, 1e30], "f"))
    signed = x.op("QuantizeLinear", 0.5, np.array(1, np.int8))
    yield graph.case(x.op("QuantizeLinear", 0.5), signed, tolerance=EXACT)

    graph = Graph("quantizing_nan", opset=21)
    x = graph.input_of(np.array([np.nan, -np.nan, np.inf, -np.inf, 1], np.float32))
    dynamic = graph.op_with_outputs(3, "DynamicQuantizeLinear", x)
    yield graph.case_without_answer(x.op("QuantizeLinear", 0.5), *dynamic)

    graph = Graph("dynamic_ranges", opset=11)
    x = graph.input(LENGTH, 41)
    ranges = (x, x.op("Abs") + 1.0, -1.0 - x.op("Abs"), x * 0.0, graph.input(0, 3))
    outputs = [graph.op_with_outputs(3, "DynamicQuantizeLinear", each) for each in ranges]
    yield graph.case(*itertools.chain(*outputs), tolerance=EXACT)

    graph = Graph("int32_bias", opset=13)
    x = graph.input_of(graph.integers(np.int32, 9))
    yield graph.case(x.op("DequantizeLinear", graph.positive(9), axis=0), tolerance=EXACT)


def _four_bit_storage() -> Iterator[Case]:
    for name, (element_type, lowest, highest) in FOUR_BITS.items():
        graph = Graph(f"{name}_storage", opset=21, constant_nodes=True)
        expected = {}
        for shape, raw in (((3, 5), True), ((3, 5), False), ((), False), ((91, 93), True)):
            constant, numbers = _packed(graph, name, *shape, raw=raw)
            expected[constant.op("Cast", to=TensorProto.INT32)] = np.asarray(numbers, np.int32)
        numbers = graph.random.integers(lowest, highest, (3, 87), endpoint=True).astype(np.float32)
        packed = graph.input_of(numbers).op("Cast", to=element_type)
        viewed = packed.op("Reshape", [87, 3]).op("Unsqueeze", [0]).op("Flatten")
        expected[viewed.op("Cast", to=TensorProto.FLOAT)] = numbers.reshape(1, -1)
        expected[packed.op("Size")] = np.array(numbers.size)
        yield graph.case_expecting(expected, EXACT)

    graph = Graph("convolution_cast_to_four_bits", opset=21)
    numbers = graph.random.integers(0, 3, (1, 3, 5, 3)).astype(np.float32)
    y = graph.input_of(numbers).op("Conv", np.ones((2, 3, 1, 1), np.float32))
    y = y.op("Cast", to=TensorProto.INT4).op("Cast", to=TensorProto.FLOAT)
    yield graph.case_expecting({y: numbers.sum(1, keepdims=True).repeat(2, 1)}, EXACT)


def _centered(numbers: Array, zero_point: Array) -> Array:
    return np.asarray(numbers.astype(np.int64) - zero_point.astype(np.int64))


def _convolve(x: Array, weights: Array, pad: int) -> Array:
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape[2:], (2, 3))
    return np.asarray(np.einsum("nchwij,mcij->nmhw", windows, weights), np.int32)


def _exact_sums() -> Iterator[Case]:
    """NumPy gives these, because onnxruntime saturates pairs of products on some machines."""
    for first, second in itertools.product(BYTES, BYTES):
        pair = f"{np.dtype(first)}_{np.dtype(second)}"
        graph = Graph(f"matmul_integer_{pair}")
        a, b = graph.integers(first, 2, 5, 67), graph.integers(second, 67, 9)
        a[0, 0], a[0, 1] = np.iinfo(first).min, np.iinfo(first).max
        b[:, 0], b[:, 1] = np.iinfo(second).min, np.iinfo(second).max
        rows, columns = graph.integers(first, 2, 5, 1), graph.integers(second, 9)
        x = graph.input_of(a)
        products = {
            x.op("MatMulInteger", b): a.astype(np.int64) @ b,
            x.op("MatMulInteger", b, rows, columns): _centered(a, rows) @ _centered(b, columns),
            x.op("MatMulInteger", b[:, 0], None, columns[:1]): a @ _centered(b[:, 0], columns[0]),
            graph.input_of(a[0]).op("MatMulInteger", b, rows[0, :, 0]): _centered(a, rows)[0] @ b,
        }
        yield graph.case_expecting(
            {y: each.astype(np.int32) for y, each in products.items()}, EXACT
        )

        graph = Graph(f"conv_integer_{pair}")
        a, b = graph.integers(first, 2, 7, 6, 5), graph.integers(second, 4, 7, 3, 2)
        a[0], b[0], b[1] = np.iinfo(first).max, np.iinfo(second).min, np.iinfo(second).max
        zero_point, channels = graph.integers(first), graph.integers(second, 4)
        x = graph.input_of(a)
        convolutions = {
            x.op("ConvInteger", b): _convolve(a.astype(np.int64), b, 0),
            x.op("ConvInteger", b, zero_point, channels, pads=[1] * 4): _convolve(
                _centered(a, zero_point), _centered(b, channels[:, None, None, None]), 1
            ),
        }
        yield graph.case_expecting(convolutions, EXACT)

    graph = Graph("sums_past_32_bits_wrap")
    a = np.full((1, 40000), 255, np.uint8)
    y = graph.input_of(a).op("MatMulInteger", a.T)
    yield graph.case_expecting({y: (a.astype(np.int64) @ a.T).astype(np.int32)}, EXACT)


def _requantized() -> Iterator[Case]:
    """The weights have 7 bits, which onnxruntime sums exactly on every machine."""
    for dtype in BYTES:
        limits = (np.iinfo(dtype).min, np.iinfo(dtype).max)
        middle = np.array(sum(limits) // 2 + 3, dtype)

        graph = Graph(f"qlinear_matmul_{np.dtype(dtype)}", opset=10)
        x = graph.input(BATCH, LENGTH, 19, dtype=dtype, between=limits)
        weights = (graph.integers(np.int8, 19, 6) // 2, graph.positive(6), np.zeros(6, np.int8))
        yield graph.case(x.op("QLinearMatMul", 0.02, middle, *weights, 3.0, middle))

        graph = Graph(f"qlinear_conv_{np.dtype(dtype)}", opset=10)
        x = graph.input(BATCH, 4, LENGTH, 8, dtype=dtype, between=limits)
        filters = graph.integers(np.int8, 6, 2, 3, 2) // 2
        bias = graph.integers(np.int16, 6).astype(np.int32) // 4
        inputs = (0.02, middle, filters, graph.positive(6), np.zeros(6, np.int8), 3.0, middle, bias)
        window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 2, 1]}
        yield graph.case(x.op("QLinearConv", *inputs, group=2, **window))

    graph = Graph("empty_integer_products")
    no_depth = graph.input(2, 0, dtype=np.uint8).op("MatMulInteger", np.zeros((0, 3), np.int8))
    no_rows = graph.input(0, 2, dtype=np.uint8).op("MatMulInteger", np.ones((2, 3), np.int8))
    yield graph.case_expecting(
        {no_depth: np.zeros((2, 3), np.int32), no_rows: np.zeros((0, 3), np.int32)}, EXACT
    )


def cases() -> Iterator[Case]:
    yield from _granularities()
    yield from _quantization()
    yield from _four_bit_storage()
    yield from _exact_sums()
    yield from _requantized()
