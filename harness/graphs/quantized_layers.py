"""8-bit tensors, and layers between DequantizeLinear and QuantizeLinear, for cases to build on.

Scales are powers of two, and sums of integers stay below 2^24. Every float32 operation on them is
then exact, so floats and integer kernels must give the same bits, even at a rounding tie.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from case import Array
from graph_builder import Dimension, Graph, Operand, Value

BYTES = (np.uint8, np.int8)
# The types of the activations and of the weights, by a name for the pair.
SIGN_PAIRS = {
    f"{np.dtype(first)}_{np.dtype(second)}": (first, second)
    for first, second in itertools.product(BYTES, BYTES)
}


@dataclass(frozen=True)
class Quantized:
    data: Value
    scale: Array
    zero_point: Array
    # Of the scales, where there are several.
    axis: int | None = None

    @property
    def parts(self) -> tuple[Operand, Operand, Operand]:
        return self.data, self.scale, self.zero_point

    def real(self) -> Value:
        return self.data.graph.op("DequantizeLinear", *self.parts, axis=self.axis)

    def op(self, op: str, *others: Operand, **attributes: Any) -> Value:
        return self.real().op(op, *others, **attributes)


def zero_point(dtype: DTypeLike, offset: int | Array = 0) -> Array:
    """Counted from the middle of the type's range."""
    return np.asarray(np.iinfo(np.dtype(dtype)).min + 128 + offset, dtype)


def quantize(x: Value, dtype: DTypeLike, scale: float = 2**-5, offset: int = 3) -> Quantized:
    parameters = np.array(scale, np.float32), zero_point(dtype, offset)
    return Quantized(x.op("QuantizeLinear", *parameters), *parameters)


def quantized_input(
    graph: Graph, dtype: DTypeLike, *shape: Dimension, scale: float = 2**-6, offset: int = -6
) -> Quantized:
    limits = np.iinfo(np.dtype(dtype))
    data = graph.input(*shape, dtype=dtype, between=(limits.min, limits.max))
    return Quantized(data, np.array(scale, np.float32), zero_point(dtype, offset))


def quantized_weights(
    graph: Graph,
    dtype: DTypeLike,
    shape: Sequence[int],
    output_axis: int,
    *,
    per_channel: bool = True,
    symmetric: bool = True,
) -> Quantized:
    """They span their type, and their products keep about the size of their input."""
    channels = (shape[output_axis],) if per_channel else ()
    depth = math.prod(shape) // shape[output_axis]
    exponents = graph.random.integers(0, 1, channels, endpoint=True) - round(math.log2(depth) / 2)
    offsets = graph.random.choice([-19, -4, 7, 22], channels) * (not symmetric)
    return Quantized(
        graph.constant(graph.integers(dtype, *shape)),
        np.asarray(2.0 ** (exponents - 7), np.float32),
        zero_point(dtype, np.asarray(offsets)),
        output_axis if per_channel else None,
    )


def quantized_bias(x: Quantized, weights: Quantized, channels: int) -> Quantized:
    graph = x.data.graph
    scale = np.asarray(x.scale * weights.scale)
    numbers = np.asarray(graph.normal(channels) / 2 / scale, np.int32)
    return Quantized(graph.constant(numbers), scale, np.zeros(scale.shape, np.int32), 0)


def qdq_conv(x: Quantized, inputs: int, outputs: int, size: int, **attributes: Any) -> Value:
    """As most quantizers write it: int8 weights, a scale for each channel, and an int32 bias."""
    shape = (outputs, inputs // attributes.get("group", 1), size, size)
    weights = quantized_weights(x.data.graph, np.int8, shape, 0)
    bias = quantized_bias(x, weights, outputs)
    return x.op("Conv", weights.real(), bias.real(), pads=[size // 2] * 4, **attributes)
