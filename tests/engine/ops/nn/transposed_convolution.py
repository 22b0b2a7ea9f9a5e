"""ConvTranspose, with constant weights and with computed ones, and Col2Im."""

from collections.abc import Iterator
from typing import Any

from case import Case
from graph_builder import BATCH, Dimension, Dynamic, Graph
from layers import batch_norm, conv

IMAGE: list[Dimension] = [Dynamic("height", 5, 3), Dynamic("width", 4, 7)]

# The input channels, a group's output channels, the kernel, and the attributes.
LAYERS: dict[str, tuple[int, int, list[int], dict[str, Any]]] = {
    "2x2": (24, 19, [2, 2], {"strides": [2, 2]}),
    "4x4_padded": (5, 9, [4, 4], {"strides": [2, 2], "pads": [1] * 4}),
    "one_filter": (7, 1, [3, 2], {"strides": [3, 2]}),
    "gaps": (3, 4, [2, 1], {"strides": [3, 4], "output_padding": [2, 1]}),
    "dilated": (3, 8, [3, 2], {"strides": [2, 3], "dilations": [2, 3], "pads": [3, 0, 1, 2]}),
    "grouped": (6, 9, [3, 3], {"strides": [2, 1], "group": 3}),
    "depthwise": (18, 1, [3, 3], {"strides": [2, 2], "group": 18, "output_padding": [1, 1]}),
    # The padding is odd along one axis, and even along the other.
    "same_upper": (2, 3, [3, 4], {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    "same_lower": (2, 3, [3, 4], {"strides": [2, 2], "auto_pad": "SAME_LOWER"}),
    "same_unstrided": (2, 3, [3, 2], {"auto_pad": "SAME_UPPER"}),
    "valid": (2, 3, [3, 2], {"strides": [2, 2], "auto_pad": "VALID"}),
    "1d": (9, 10, [16], {"strides": [8], "pads": [4, 4]}),
    "3d": (2, 3, [2, 3, 2], {"strides": [2, 1, 2], "pads": [0, 1, 0, 1, 0, 0]}),
}


def cases() -> Iterator[Case]:
    for name, (inputs, outputs, kernel, attributes) in LAYERS.items():
        graph = Graph(name)
        x = graph.input(2, inputs, *[*IMAGE, 3][: len(kernel)])
        shape = (inputs, outputs, *kernel)
        bias = graph.normal(outputs * attributes.get("group", 1))
        yield graph.case(
            x.op("ConvTranspose", graph.normal(*shape), bias, **attributes),
            x.op("ConvTranspose", graph.input(*shape), **attributes),
        )

    graph = Graph("output_shape")
    x = graph.input(BATCH, 2, 4, 4)
    yield graph.case(
        *(
            x.op("ConvTranspose", graph.normal(2, 3, 3, 3), strides=[2, 2], output_shape=shape)
            for shape in ([8, 7], [6, 9], [10, 10])
        )
    )

    graph = Graph("decoder_block")
    x = graph.input(BATCH, 6, 8, 6)
    small = conv(x, 6, 10, [3, 3], strides=[2, 2])
    large = small.op("ConvTranspose", graph.normal(10, 3, 2, 2), strides=[2, 2], group=2)
    large = (batch_norm(large, 6) + conv(x, 6, 6, [1, 1])).op("Relu")
    yield graph.case(
        large.op("ConvTranspose", graph.normal(6, 1, 2, 2), strides=[2, 2]).op("Sigmoid")
    )

    graph = Graph("col2im")
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 2, 1]}
    yield graph.case(
        graph.input(BATCH, 12, 20).op("Col2Im", [6, 6], [3, 2], **window),
        graph.input(BATCH, 6, 3).op("Col2Im", [7], [3], strides=[2]),
    )
