"""onnxruntime's own operators on 8-bit tensors, against its kernels for them.

Those add the output's zero point before they round half to even, so here it is an even number.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from case import EXACT, Case, Tolerance
from graph_builder import BATCH, Dynamic, Graph
from quantized_layers import BYTES, quantized_bias, quantized_input, quantized_weights, zero_point

LENGTH = Dynamic("length", 6, 4)


def _elementwise(dtype: DTypeLike) -> Case:
    graph = Graph(f"elementwise_{np.dtype(dtype)}")
    a = quantized_input(graph, dtype, BATCH, LENGTH, 21)
    b = quantized_input(graph, dtype, BATCH, 1, 21, scale=2**-5, offset=11)
    c = quantized_input(graph, dtype, BATCH, LENGTH, 21, scale=2**-4)
    condition = graph.input(BATCH, LENGTH, 21, dtype=np.bool_, between=(0, 1))
    output = (2.0**-5, zero_point(dtype, 4))
    return graph.case(
        *(graph.microsoft(op, *a.parts, *b.parts, *output) for op in ("QLinearAdd", "QLinearMul")),
        graph.microsoft("QLinearLeakyRelu", a.data, a.scale, None, 2.0**-5, None, alpha=0.5),
        graph.microsoft("QLinearSigmoid", *a.parts, 2.0**-8, zero_point(dtype, -128)),
        graph.microsoft("QLinearLeakyRelu", *a.parts, *output, alpha=0.25),
        graph.microsoft("QLinearWhere", condition, *a.parts, *c.parts, *output),
        graph.microsoft("QLinearConcat", *output, *a.parts, *b.parts, *c.parts, axis=-2),
        tolerance=EXACT,
    )


def _pools(dtype: DTypeLike) -> Case:
    graph = Graph(f"pools_{np.dtype(dtype)}")
    x = quantized_input(graph, dtype, BATCH, 4, 8, 16)
    operands = (*x.parts, 2.0**-7, zero_point(dtype, 4))
    window: dict[str, Any] = {"kernel_shape": [2, 4], "strides": [2, 1]}
    forms = [
        ("QLinearGlobalAveragePool", {}),
        ("QLinearAveragePool", window),
        ("QLinearAveragePool", window | {"pads": [1, 0, 1, 3], "count_include_pad": 1}),
    ]
    return graph.case(
        *(
            graph.microsoft(op, *operands, channels_last=last, **attributes)
            for op, attributes in forms
            for last in (0, 1)
        ),
        tolerance=EXACT,
    )


def _softmax(dtype: DTypeLike) -> Case:
    """onnxruntime looks its exponentials up, so it can be a step off."""
    graph = Graph(f"softmax_{np.dtype(dtype)}")
    x = quantized_input(graph, dtype, BATCH, 3, 5)
    output = (2.0**-8, zero_point(dtype, -128))
    results = [
        graph.microsoft("QLinearSoftmax", *x.parts, *output, opset=opset, axis=axis)
        for opset in (11, 13)
        for axis in (1, -1)
    ]
    outputs = [graph.microsoft("DequantizeLinear", y, *output) for y in results]
    return graph.case(*outputs, tolerance=Tolerance(absolute=2**-8))


def _gemm() -> Case:
    """With uint8 on both sides, onnxruntime's sums are exact on every machine."""
    graph = Graph("gemm")
    x = quantized_input(graph, np.uint8, 9, 9)
    w = quantized_weights(graph, np.uint8, (9, 7), 1, symmetric=False)
    bias = quantized_bias(x, w, 7).data
    factors = (*x.parts, *w.parts)
    output = (2.0**-5, zero_point(np.uint8, 4))
    return graph.case(
        graph.microsoft("QGemm", *factors, bias, alpha=0.5),
        graph.microsoft("QGemm", *factors, None, *output, transA=1),
        *(
            graph.microsoft("QGemm", *factors, graph.integers(np.int16, *shape).astype(np.int32))
            for shape in ((), (9, 1), (9, 7))
        ),
        tolerance=EXACT,
    )


def _conversions() -> Case:
    graph = Graph("conversions")
    x = graph.input(BATCH, 4, LENGTH)
    outputs = []
    for dtype in (*BYTES, np.uint16, np.int16):
        for shape, axis in (((), None), ((4,), 1)):
            scale = np.asarray(graph.positive(*shape) * 4 / np.iinfo(dtype).max, np.float32)
            parameters = (scale, graph.integers(dtype, *shape))
            y = graph.microsoft("QuantizeLinear", x, *parameters, axis=axis)
            outputs += [y, graph.microsoft("DequantizeLinear", y, *parameters, axis=axis)]
    return graph.case(*outputs, tolerance=EXACT)


def cases() -> Iterator[Case]:
    for make_case in (_elementwise, _pools, _softmax):
        yield from map(make_case, BYTES)
    yield _gemm()
    yield _conversions()
