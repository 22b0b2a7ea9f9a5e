"""The rarer functions, integer arithmetic, running totals, losses and noise."""

from collections.abc import Callable, Iterator

import numpy as np
from engine.backends.cpu.traps import SPECIALS, TAILS

from case import EXACT, ROUNDING, Array, Case, Tolerance
from graph_builder import BATCH, Dynamic, Graph
from onnx import TensorProto

FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
}

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "Mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Selu": lambda x: 1.0507009873554805 * np.where(x < 0, 1.6732632423543772 * np.expm1(x), x),
    "Celu": lambda x: np.where(x < 0, np.expm1(x), x),
}

ONE_FLOAT32_ULP = Tolerance(relative=2.0**-23, absolute=2.0**-149)
EIGHT_FLOAT64_ULPS = Tolerance(relative=2.0**-49)


def _functions() -> Iterator[Case]:
    near_zero = np.geomspace(1e-16, 1, 97)
    magnitudes = np.concatenate(
        [near_zero, 1 - near_zero, 1 + near_zero, np.geomspace(1, 1e38, 153), [89.4, 710.4]]
    )
    doubles = np.concatenate([magnitudes, -magnitudes, [5e-324, 1e200, -1.7e308]])
    singles = np.concatenate([SPECIALS, doubles.astype(np.float32)])
    for name, functions, values, tolerance in (
        ("functions_float64", FUNCTIONS, doubles, EIGHT_FLOAT64_ULPS),
        ("functions_float32", FUNCTIONS, singles, ONE_FLOAT32_ULP),
        ("activations", ACTIVATIONS, singles, TAILS),
    ):
        graph = Graph(name, 22)
        x = graph.input_of(values)
        expected = {
            x.op(op): function(values.astype(np.float64)).astype(values.dtype)
            for op, function in functions.items()
        }
        yield graph.case_expecting(expected, tolerance)

    graph = Graph("mean_whose_sum_overflows")
    halves = np.array([[60000], [-3]], np.float16), np.array([60000, 1, 3], np.float16)
    y = graph.op("Mean", *map(graph.input_of, halves))
    yield graph.case_expecting({y: (halves[0] / 2 + halves[1] / 2)}, EXACT)


def _integers() -> Iterator[Case]:
    for dtype in (np.uint8, np.uint16, np.uint32, np.uint64):
        graph = Graph(f"shifts_{np.dtype(dtype).name}")
        top, width = np.iinfo(dtype).max, np.iinfo(dtype).bits
        values = np.array([[1], [top // 3], [top]], dtype)
        amounts = np.array([0, 1, width - 1, width, 64, top], dtype)
        x, by = graph.input_of(values), graph.input_of(amounts)
        expected = {
            x.op("BitShift", by, direction="LEFT"): values << amounts,
            x.op("BitShift", by, direction="RIGHT"): values >> amounts,
            x.op("BitwiseXor", by).op("BitwiseNot"): ~(values ^ amounts),
        }
        yield graph.case_expecting(expected, EXACT)

    graph = Graph("bits_of_nan", 26)
    bits = graph.input_of(SPECIALS).op("BitCast", to=TensorProto.UINT32)
    canonical = np.where(np.isnan(SPECIALS), 0x7FC00000, SPECIALS.view(np.uint32))
    yield graph.case_expecting({bits: canonical.astype(np.uint32)}, EXACT)

    graph = Graph("gemm_int64_beyond_double")
    a, b = 2**30 + np.arange(6).reshape(3, 2), 2**28 - np.arange(12).reshape(4, 3)
    c = np.array([1, -2, 3, -4])
    y = graph.input_of(a).op("Gemm", b, c, transA=1, transB=1, alpha=-3.0, beta=2.0)
    yield graph.case_expecting({y: -3 * a.T @ b.T + 2 * c}, EXACT)

    graph = Graph("gemm_int32_with_fractions")
    a, b = np.array([[1, 2], [-3, -4]], np.int32), np.array([[5, 1], [7, 0]], np.int32)
    y = graph.input_of(a).op("Gemm", b, alpha=0.5)
    yield graph.case_expecting({y: (0.5 * (a @ b)).astype(np.int32)}, EXACT)


def _totals() -> Iterator[Case]:
    for dtype, tolerance in ((np.float32, ROUNDING), (np.int64, EXACT)):
        graph = Graph(f"running_sums_{np.dtype(dtype).name}")
        x = graph.input(BATCH, Dynamic("length", 70, 1), 3, dtype=dtype, between=(-9, 9))
        yield graph.case(
            *(
                x.op("CumSum", axis, exclusive=exclusive, reverse=reverse)
                for axis in (1, -1)
                for exclusive in (0, 1)
                for reverse in (0, 1)
            ),
            tolerance=tolerance,
        )

    graph = Graph("running_product_wraps", 26)
    factors = np.array([3**19, -(7**11), 5**13, 11], np.int32)
    y = graph.input_of(factors).op("CumProd", 0)
    yield graph.case_expecting({y: np.cumprod(factors, dtype=np.int32)}, EXACT)

    graph = Graph("log_sum_exp_far_from_zero")
    inf = np.inf
    rows = [
        [1e4, 1e4, 9999],
        [-1e4, -1e4, -inf],
        [-inf] * 3,
        [inf, 0, inf],
        [0, np.nan, 1],
        [0, -50, -60],
    ]
    y = graph.input_of(np.array(rows, np.float32)).op("ReduceLogSumExp", [1], keepdims=0)
    yield graph.case_expecting({y: np.logaddexp.reduce(rows, 1).astype(np.float32)}, TAILS)

    graph = Graph("axis_forms_of_opset11", 11)
    x = graph.input(BATCH, 4, 70, between=(1, 5))
    yield graph.case(
        x.op("ReduceLogSum", axes=[1]),
        x.op("ReduceLogSumExp", axes=[-1, 1], keepdims=0),
        x.op("Hardmax"),
        x.op("Hardmax", axis=-1),
    )

    graph = Graph("determinants")
    needs_pivots = np.array([[[0, 2, 0], [0, 0, 3], [4, 0, 0]], [[1, 2, 3], [2, 4, 6], [0, 1, 5]]])
    yield graph.case(
        graph.input(Dynamic("count", 3, 1), 2, 7, 7).op("Det"),
        graph.input_of(needs_pivots.astype(np.float32)).op("Det"),
    )

    graph = Graph("losses")
    samples = Dynamic("samples", 6, 2)
    scores = graph.input(samples, 5, 3) * 30.0
    labels = graph.input(samples, 3, dtype=np.int64, between=(-1, 4))
    yield graph.case(
        *(
            scores.op(op, labels, graph.positive(5), reduction=reduction, ignore_index=-1)
            for op in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
            for reduction in ("none", "sum", "mean")
        )
    )


def _empty_products() -> Iterator[Case]:
    graph = Graph("products_of_empty_matrices")
    expected = {}
    for left, right in (((0, 4), (4, 3)), ((2, 0, 4), (4, 3)), ((3, 0), (0, 5)), ((3, 4), (4, 0))):
        a, b = graph.normal(*left), graph.normal(*right)
        x = graph.input_of(a)
        expected |= {x @ b: a @ b, x @ graph.input_of(b): a @ b}
    yield graph.case_expecting(expected, EXACT)


def _noise() -> Iterator[Case]:
    graph = Graph("noise")
    x = graph.input(5, 33)
    yield graph.case_without_answer(
        x.op("RandomNormalLike"),
        x.op("RandomUniformLike", seed=3.0, dtype=TensorProto.FLOAT16),
        graph.op("RandomNormal", shape=[40], dtype=TensorProto.DOUBLE),
        x.op("Sigmoid").op("Bernoulli"),
        x.op("Multinomial", sample_size=9),
        *graph.op_with_outputs(2, "Dropout", x, 0.3, np.array(True)),
    )


def cases() -> Iterator[Case]:
    with np.errstate(all="ignore"):
        yield from _functions()
        yield from _integers()
        yield from _totals()
    yield from _empty_products()
    yield from _noise()
