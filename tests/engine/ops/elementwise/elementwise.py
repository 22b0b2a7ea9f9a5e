"""Broadcasting, and arithmetic on each element type."""

from collections.abc import Iterator

import numpy as np

from case import EXACT, Case, Tolerance
from graph_builder import BATCH, Dimension, Dynamic, Graph
from onnx import helper

# The shapes of two inputs, after the batch.
BROADCASTS: dict[str, tuple[list[Dimension], list[Dimension]]] = {
    "same_shape": ([5, 37], [5, 37]),
    "by_row": ([5, 37], [1, 37]),
    "by_column": ([5, 37], [5, 1]),
    "by_one": ([5, 37], [1, 1]),
    "outer": ([5, 1], [1, 19]),
    "interleaved": ([2, 1, 3, 1, 5], [1, 3, 1, 2, 5]),
    "only_when_resized": ([Dynamic("rows", 5, 1), 19], [5, Dynamic("columns", 19, 1)]),
    "empty": ([0, 3], [1, 3]),
}

INTEGER_TYPES = (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64)


def cases() -> Iterator[Case]:
    # IEEE 754 leaves these operators no freedom.
    for name, (left, right) in BROADCASTS.items():
        graph = Graph(name)
        a, b = graph.input(BATCH, *left), graph.input(BATCH, *right)
        ops = ("Add", "Sub", "Mul", "Div", "Min", "Max", "Less")
        outputs = [graph.op(op, *pair) for op in ops for pair in ((a, b), (b, a))]
        yield graph.case(*outputs, a.op("Greater", b).op("Where", a, b), tolerance=EXACT)

    graph = Graph("rounding_to_whole_numbers")
    x = graph.input(BATCH, 67, between=(-20, 20)) * 0.25
    yield graph.case(
        *(x.op(op) for op in ("Floor", "Ceil", "Round", "Abs", "Neg")), tolerance=EXACT
    )

    graph = Graph("powers")
    x = graph.input(BATCH, 37)
    positive = x.op("Abs") + 0.1
    yield graph.case(
        *(x.op("Pow", exponent) for exponent in (0.0, 1.0, 2.0, 3.0, -1.0, 5)),
        *(positive.op("Pow", exponent) for exponent in (0.5, -0.5, 2.7, x)),
        tolerance=Tolerance(relative=1e-6),
    )

    graph = Graph("many_operands")
    operands = [graph.input(BATCH, 5, 7), graph.input(BATCH, 1, 7), graph.input(BATCH, 5, 1)]
    yield graph.case(*(graph.op(op, *operands, graph.normal(7)) for op in ("Sum", "Min", "Max")))

    for dtype in INTEGER_TYPES:
        graph = Graph(f"{dtype.__name__}_wraps")
        limits = np.iinfo(dtype)
        p, q = graph.random.integers(limits.min, limits.max, (2, 37), dtype, endpoint=True)
        a, b = graph.input_of(p), graph.input_of(q)
        expected = {
            a + b: p + q,
            a - b: p - q,
            a * b: p * q,
            a.op("Max", b): np.maximum(p, q),
            a.op("Less", b): p < q,
            a.op("Mod", np.array(7, dtype)): p % 7,
            a / np.array(7, dtype): (p - np.fmod(p, 7)) // 7,
        }
        for target in (*INTEGER_TYPES, np.float32, np.float64, np.bool_):
            to = helper.np_dtype_to_tensor_dtype(np.dtype(target))
            expected[a.op("Cast", to=to)] = p.astype(target)
        yield graph.case_expecting(expected, EXACT)
