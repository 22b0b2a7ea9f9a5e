"""Pooling, straight from an input and after a convolution, which leaves images channels-last."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from case import EXACT, Case
from graph_builder import BATCH, Dimension, Dynamic, Graph
from layers import conv

IMAGE: list[Dimension] = [Dynamic("height", 9, 4), Dynamic("width", 8, 11)]

WINDOWS: dict[str, dict[str, Any]] = {
    "2x2": {"kernel_shape": [2, 2], "strides": [2, 2]},
    "3x3_padded": {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4},
    "3x2": {"kernel_shape": [3, 2], "strides": [3, 2]},
    "uneven_pads": {"kernel_shape": [3, 4], "pads": [0, 3, 2, 1]},
    "ceil": {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1},
    # The last window runs past the padding, or would start in it.
    "ceil_padded": {"kernel_shape": [3, 2], "strides": [3, 3], "pads": [1] * 4, "ceil_mode": 1},
    "dilated": {"kernel_shape": [2, 3], "dilations": [3, 2], "pads": [1] * 4},
    "same_upper": {"kernel_shape": [2, 3], "strides": [2, 2], "auto_pad": "SAME_UPPER"},
    "same_lower": {"kernel_shape": [2, 3], "strides": [2, 2], "auto_pad": "SAME_LOWER"},
}


def cases() -> Iterator[Case]:
    for name, window in WINDOWS.items():
        graph = Graph(f"max_{name}")
        x = graph.input(BATCH, 5, *IMAGE)
        # Wholly negative, so that padding with zeros would show.
        negative = conv(x, 5, 19, [1, 1]) - 20.0
        yield graph.case(x.op("MaxPool", **window), negative.op("MaxPool", **window))

        graph = Graph(f"average_{name}")
        x = graph.input(BATCH, 5, *IMAGE)
        yield graph.case(
            *(
                image.op("AveragePool", count_include_pad=count_pads, **window)
                for image in (x, conv(x, 5, 19, [1, 1]))
                for count_pads in (0, 1)
            )
        )

    graph = Graph("1d")
    x = graph.input(BATCH, 17, 23)
    window = {"kernel_shape": [4], "strides": [3], "pads": [2, 1]}
    yield graph.case(
        x.op("MaxPool", **window), x.op("AveragePool", **window), x.op("GlobalAveragePool")
    )

    graph = Graph("global")
    x = graph.input(BATCH, 5, *IMAGE)
    images = (x, conv(x, 5, 67, [1, 1]))
    yield graph.case(*(x.op(op) for x in images for op in ("GlobalAveragePool", "GlobalMaxPool")))

    graph = Graph("max_int8")
    x = graph.input(BATCH, 3, 5, 7, dtype=np.int8, between=(-128, -1))
    yield graph.case(x.op("MaxPool", **WINDOWS["3x3_padded"]), tolerance=EXACT)
