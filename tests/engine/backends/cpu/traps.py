"""Values on which instruction sets, compilers and math libraries disagree.

onnxruntime's answers for these vary by machine, so the expected values come from NumPy in float64.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from case import EXACT, Array, Case, Tolerance
from graph_builder import Graph
from layers import ACTIVATIONS, conv, dense, longhand_layer_norm
from onnx import TensorProto, helper

SMALLEST = 2.0**-149
LARGEST = float(np.finfo(np.float32).max)

# Quiet, negative, with a payload, and signalling.
NANS = np.array([0x7FC00000, 0xFFC00000, 0x7FC12345, 0xFF800001], np.uint32).view(np.float32)
MAGNITUDES = np.array(
    [0, SMALLEST, 1e-40, 2.0**-126, 1e-20, 0.5, 1, 2.5, 2.0**23 + 1, LARGEST, math.inf], np.float32
)
SPECIALS = np.concatenate([NANS, MAGNITUDES, -MAGNITUDES])

# Tails must be right relative to their own size, down to the last few subnormals.
TAILS = Tolerance(relative=1e-5, absolute=4 * SMALLEST)

_erf = np.vectorize(math.erf)
_erfc = np.vectorize(math.erfc)

FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "Exp": np.exp,
    "Log": np.log,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tanh": np.tanh,
    "Erf": _erf,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Softplus": lambda x: np.logaddexp(0, x),
    "Elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Relu": lambda x: np.maximum(x, 0),
    "LeakyRelu": lambda x: np.where(x < 0, 0.01 * x, x),
    "HardSigmoid": lambda x: np.clip(0.2 * x + 0.5, 0, 1),
}

EXACT_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "Abs": np.abs,
    "Neg": np.negative,
    "Sqrt": np.sqrt,
    "Reciprocal": np.reciprocal,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Round": np.rint,
    "IsNaN": np.isnan,
    "Identity": np.copy,
}

EXACT_OPERATORS: dict[str, Callable[[Array, Array], Array]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Equal": np.equal,
    "Less": np.less,
    "GreaterOrEqual": np.greater_equal,
}


def _in_float64(function: Callable[..., Array], *arguments: Array) -> Array:
    return function(*(each.astype(np.float64) for each in arguments)).astype(np.float32)


def _functions() -> Iterator[Case]:
    tails = np.concatenate([np.linspace(-110, 110, 331), np.geomspace(1e-30, 1e30, 61)])
    values = np.concatenate([SPECIALS, tails.astype(np.float32)])
    for op, function in FUNCTIONS.items():
        graph = Graph(f"{op.lower()}_everywhere")
        y = graph.input_of(values).op(op)
        yield graph.case_expecting({y: _in_float64(function, values)}, TAILS)

    graph = Graph("gelu_tail")
    values = np.linspace(-12, 12, 193, dtype=np.float32)
    expected = _in_float64(lambda x: x * _erfc(-x / math.sqrt(2)) / 2, values)
    yield graph.case_expecting({graph.input_of(values).op("Gelu"): expected}, TAILS)

    graph = Graph("exact_functions")
    x = graph.input_of(SPECIALS)
    yield graph.case_expecting({x.op(op): f(SPECIALS) for op, f in EXACT_FUNCTIONS.items()}, EXACT)

    graph = Graph("activations_of_special_values")
    x = graph.input_of(SPECIALS.reshape(1, 1, 2, -1))
    ones = np.ones((19, 1, 1, 1), np.float32)
    yield graph.case_without_answer(
        x.op("Sign"),
        *(activate(x) for activate in ACTIVATIONS.values()),
        *(activate(x.op("Conv", ones)) for activate in ACTIVATIONS.values()),
    )


def _operators() -> Iterator[Case]:
    left, right = np.meshgrid(SPECIALS, SPECIALS)

    graph = Graph("exact_operators")
    a, b = graph.input_of(left), graph.input_of(right)
    expected = {a.op(op, b): function(left, right) for op, function in EXACT_OPERATORS.items()}
    yield graph.case_expecting(expected, EXACT)

    graph = Graph("min_max_and_pow")
    a, b = graph.input_of(left), graph.input_of(right)
    expected = {
        a.op("Min", b): np.minimum(left, right),
        a.op("Max", b): np.maximum(left, right),
        a.op("Clip", -1.0, 1.0): np.clip(left, -1, 1),
        a.op("Pow", b): _in_float64(np.power, left, right),
        a.op("Mod", b, fmod=1): np.fmod(left, right),
    }
    yield graph.case_expecting(expected, Tolerance(relative=1e-6))

    # Each of these looks as if it could be dropped, and changes a NaN, an infinity or a zero.
    graph = Graph("near_identities")
    x = graph.input_of(SPECIALS)
    expected = {
        x + 0.0: SPECIALS + np.float32(0),
        x * 0.0: SPECIALS * np.float32(0),
        x - x: np.subtract(SPECIALS, SPECIALS),
        x / 3.0: SPECIALS / np.float32(3),
    }
    yield graph.case_expecting(expected, EXACT)

    graph = Graph("largest_of_special_values")
    x = graph.input_of(np.stack([left, right], axis=-1)[None])
    yield graph.case_without_answer(
        x.op("MaxPool", kernel_shape=[1, 2]),
        x.op("GlobalMaxPool"),
        x.op("Softmax"),
        *(x.op(op, [axis]) for op in ("ReduceMax", "ReduceMin") for axis in (1, 3)),
        *(x.op(op, axis=3) for op in ("ArgMax", "ArgMin")),
    )

    graph = Graph("zeros_of_both_signs")
    x = graph.input_of(graph.random.choice(np.array([0.0, -0.0], np.float32), (1, 19, 4, 37)))
    yield graph.case_without_answer(
        x.op("MaxPool", kernel_shape=[2, 2]),
        x.op("AveragePool", kernel_shape=[2, 2], pads=[1] * 4),
        *(x.op(op, [3]) for op in ("ReduceMax", "ReduceMin", "ReduceSum")),
        *(x.op(op, x.op("Neg")) for op in ("Min", "Max")),
    )

    for dtype in (np.int32, np.int64):
        graph = Graph(f"{dtype.__name__}_division_overflows")
        a = graph.input_of(np.array([np.iinfo(dtype).min, 7, -7, 0], dtype))
        b = graph.input_of(np.array([-1, 0, 0, 0], dtype))
        yield graph.case_without_answer(a / b, a.op("Mod", b), a.op("Neg"), a.op("Abs"))


def _casts() -> Iterator[Case]:
    # ONNX leaves these open. twinfer truncates and saturates, and takes NaN to zero.
    graph = Graph("casts_out_of_range")
    edges = np.array([0.9, 127.5, 129, 256, 65536, 2**31, 2**32, 2**63, 2**64], np.float32)
    values = np.concatenate([SPECIALS, edges, -edges])
    x = graph.input_of(values)
    whole = [int(value) for value in np.nan_to_num(values)]
    expected = {x.op("Cast", to=TensorProto.BOOL): values != 0}
    for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"):
        limits = np.iinfo(name)
        cast = x.op("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(name)))
        expected[cast] = np.array([min(max(each, limits.min), limits.max) for each in whole], name)
    yield graph.case_expecting(expected, EXACT)

    graph = Graph("casts_between_floats")
    ties = [1 + 2.0**-11, 1 + 3 * 2.0**-11, 2.0**-25, 3 * 2.0**-25, 65519, 65520]
    values = np.concatenate([SPECIALS, np.array(ties, np.float32)])
    x = graph.input_of(values)
    half = x.op("Cast", to=TensorProto.FLOAT16)
    expected = {
        half: values.astype(np.float16),
        half.op("Cast", to=TensorProto.FLOAT): values.astype(np.float16).astype(np.float32),
        x.op("Cast", to=TensorProto.DOUBLE): values.astype(np.float64),
    }
    yield graph.case_expecting(expected, EXACT)


def _sums() -> Iterator[Case]:
    # Every product and sum is exact, and all of them vanish if subnormals are flushed.
    graph = Graph("subnormal_products")
    rows = (graph.random.integers(1, 100, (7, 21)) * SMALLEST).astype(np.float32)
    weights = graph.random.integers(1, 100, (21, 19)).astype(np.float32)
    y = graph.input_of(rows) @ weights
    yield graph.case_expecting({y: _in_float64(np.matmul, rows, weights)}, EXACT)

    graph = Graph("special_values_stay_in_their_rows")
    rows = graph.normal(7, 21)
    rows[1, 20], rows[3, 0], rows[6, 9] = math.nan, math.inf, -math.inf
    weights = graph.normal(21, 19)
    x = graph.input_of(rows)
    exponentials = np.exp(rows.astype(np.float64))
    softmax = exponentials / exponentials.sum(-1, keepdims=True)
    softmax[3] = math.nan  # Subtracting the row's maximum gives infinity less infinity.
    expected = {
        x @ weights: _in_float64(np.matmul, rows, weights),
        x.op("ReduceSum", [1], keepdims=0): _in_float64(lambda x: x.sum(1), rows),
        x.op("Softmax"): softmax.astype(np.float32),
    }
    yield graph.case_expecting(expected, Tolerance(of_largest=1e-5))

    # Padding a sum with +0 on one target and not on another would change these signs.
    graph = Graph("sums_of_negative_zeros")
    x = graph.input_of(np.full((1, 33, 5, 7), -0.0, np.float32))
    bias = np.full(33, -0.0, np.float32)
    yield graph.case_without_answer(
        x @ graph.positive(7, 33) + bias,
        x.op("Conv", graph.positive(33, 33, 1, 1), bias).op("Relu"),
        x.op("Conv", graph.positive(33, 33, 3, 3), bias, pads=[1] * 4),
        x.op("Conv", graph.positive(33, 33, 3, 3), bias, pads=[1] * 4, strides=[2, 2]),
        x.op("Conv", graph.positive(33, 1, 3, 3), bias, pads=[1] * 4, group=33),
        x.op("GlobalAveragePool"),
    )

    graph = Graph("special_values_in_images")
    image = graph.normal(1, 33, 9, 11)
    image[0, 0, 0, 0], image[0, 32, 8, 5], image[0, 7, 4, 10] = math.inf, math.nan, LARGEST
    x = graph.input_of(image)
    yield graph.case_without_answer(
        conv(x, 33, 33, [3, 3]).op("Relu"),
        conv(x, 33, 9, [3, 3], strides=[2, 2]),
        conv(x, 33, 33, [5, 5], group=33).op("MaxPool", kernel_shape=[2, 2]),
        longhand_layer_norm(dense(x, 11, 19), 19),
        (x @ x.op("Transpose", perm=[0, 1, 3, 2])).op("Softmax") @ x,
    )

    # Infinity times padding is NaN if the padding is multiplied, and nothing if it is skipped.
    graph = Graph("infinite_weight_over_padding")
    x, filters = graph.input(1, 19, 5, 13), graph.normal(19, 19, 3, 3)
    filters[3, 0, 0, 0] = math.inf
    yield graph.case_without_answer(
        x.op("Conv", filters, pads=[1] * 4, strides=[2, 2]),
        x.op("Conv", filters[:, :1], pads=[1] * 4, group=19),
    )


def cases() -> list[Case]:
    with np.errstate(all="ignore"):
        return [*_functions(), *_operators(), *_casts(), *_sums()]
