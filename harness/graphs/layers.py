"""Layers as exporters write them, for the cases to build on."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graph_builder import Value


def conv(
    x: Value,
    inputs: int,
    outputs: int,
    kernel: Sequence[int],
    *,
    bias: bool = True,
    **attributes: Any,
) -> Value:
    """Pads by half the kernel unless the attributes say otherwise."""
    graph = x.graph
    shape = (outputs, inputs // attributes.get("group", 1), *kernel)
    filters = graph.normal(*shape) / np.float32(math.sqrt(math.prod(shape[1:])))
    if "auto_pad" not in attributes:
        attributes.setdefault("pads", [size // 2 for size in kernel] * 2)
    operands = [filters, graph.normal(outputs)] if bias else [filters]
    return x.op("Conv", *operands, kernel_shape=list(kernel), **attributes)


def dense(x: Value, inputs: int, outputs: int) -> Value:
    return x.graph.normal(outputs) + x @ x.graph.weights(inputs, outputs)


def batch_norm(x: Value, channels: int, **attributes: Any) -> Value:
    scale, shift, mean = (x.graph.normal(channels) for _ in range(3))
    return x.op("BatchNormalization", scale, shift, mean, x.graph.positive(channels), **attributes)


def mean(x: Value, *axes: int) -> Value:
    if x.graph.opset < 18:
        return x.op("ReduceMean", axes=list(axes))
    return x.op("ReduceMean", list(axes))


def clip(x: Value, low: float, high: float) -> Value:
    if x.graph.opset < 11:
        return x.op("Clip", min=low, max=high)
    return x.op("Clip", low, high)


def size_of(x: Value, axis: int) -> Value:
    """One dimension of `x`, as a list of one."""
    size = x.op("Shape").op("Gather", axis)
    return size.op("Unsqueeze", axes=[0]) if x.graph.opset < 13 else size.op("Unsqueeze", [0])


def reshape(x: Value, *sizes: Value | int) -> Value:
    parts = [[size] if isinstance(size, int) else size for size in sizes]
    return x.op("Reshape", x.graph.op("Concat", *parts, axis=0))


def longhand_layer_norm(x: Value, channels: int, epsilon: float = 1e-5) -> Value:
    centred = x - mean(x, -1)
    deviation = (mean(centred.op("Pow", 2.0), -1) + epsilon).op("Sqrt")
    return centred / deviation * x.graph.normal(channels) + x.graph.normal(channels)


def longhand_gelu(x: Value) -> Value:
    return x * ((x / math.sqrt(2)).op("Erf") + 1.0) * 0.5


def longhand_tanh_gelu(x: Value) -> Value:
    inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x.op("Pow", 3.0))
    return 0.5 * x * (1.0 + inner.op("Tanh"))


def longhand_hard_swish(x: Value) -> Value:
    return x * clip(x + 3.0, 0.0, 6.0) / 6.0


def silu(x: Value) -> Value:
    return x * x.op("Sigmoid")


def squeeze_excite(x: Value, channels: int, gate: str) -> Value:
    squeezed = conv(x.op("GlobalAveragePool"), channels, 5, [1, 1]).op("Relu")
    return x * conv(squeezed, 5, channels, [1, 1]).op(gate)


# All that a kernel might apply to a value as it stores it.
ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "relu": lambda x: x.op("Relu"),
    "relu6": lambda x: clip(x, 0.0, 6.0),
    "clip": lambda x: clip(x, -0.75, 0.5),
    "leaky_relu": lambda x: x.op("LeakyRelu", alpha=0.1),
    "elu": lambda x: x.op("Elu", alpha=0.7),
    "softplus": lambda x: x.op("Softplus"),
    "sigmoid": lambda x: x.op("Sigmoid"),
    "tanh": lambda x: x.op("Tanh"),
    "hard_sigmoid": lambda x: x.op("HardSigmoid", alpha=0.3, beta=0.4),
    "hard_swish": lambda x: x.op("HardSwish"),
    "hard_swish_from_hard_sigmoid": lambda x: x * x.op("HardSigmoid", alpha=1 / 6, beta=0.5),
    "longhand_hard_swish": longhand_hard_swish,
    "gelu": lambda x: x.op("Gelu"),
    "tanh_gelu": lambda x: x.op("Gelu", approximate="tanh"),
    "longhand_gelu": longhand_gelu,
    "longhand_tanh_gelu": longhand_tanh_gelu,
    "silu": silu,
}
