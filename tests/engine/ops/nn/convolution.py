"""Conv on its own, in each form that has a kernel or a corner of its own."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from case import Case, Tolerance
from graph_builder import BATCH, Dimension, Dynamic, Graph
from layers import conv

HEIGHT = Dynamic("height", 9, 2)
WIDTH = Dynamic("width", 6, 13)

# Input channels, output channels, image, kernel, attributes.
Form = tuple[int, int, list[Dimension], list[int], dict[str, Any]]

DENSE: dict[str, Form] = {
    "pointwise": (19, 35, [5, 7], [1, 1], {}),
    "pointwise_deep": (419, 9, [3, 3], [1, 1], {}),
    "pointwise_one_pixel": (33, 67, [1, 1], [1, 1], {}),
    "pointwise_strided": (17, 21, [7, 9], [1, 1], {"strides": [2, 2]}),
    "pointwise_padded": (7, 9, [3, 5], [1, 1], {"pads": [1, 0, 2, 1]}),
    "pointwise_dynamic": (11, 13, [HEIGHT, WIDTH], [1, 1], {"bias": False}),
    "3x3": (5, 7, [7, 9], [3, 3], {}),
    "3x3_to_one_channel": (9, 1, [5, 7], [3, 3], {}),
    "3x3_strided": (17, 19, [9, 8], [3, 3], {"strides": [2, 2]}),
    "3x3_strided_deep": (67, 9, [5, 5], [3, 3], {"strides": [2, 2]}),
    "3x3_strided_dynamic": (7, 9, [HEIGHT, WIDTH], [3, 3], {"strides": [2, 1]}),
    "3x3_dilated": (33, 33, [6, 7], [3, 3], {"dilations": [2, 3], "pads": [1, 3, 2, 1]}),
    "5x5_larger_than_image": (5, 9, [2, 3], [5, 5], {}),
    "1x7": (9, 11, [3, 11], [1, 7], {}),
    "3x1": (9, 11, [7, 3], [3, 1], {}),
    "2x4_uneven_pads": (5, 6, [5, 7], [2, 4], {"pads": [0, 3, 1, 0]}),
    "window_all_in_padding": (5, 6, [3, 3], [2, 2], {"pads": [3, 3, 3, 3]}),
    "stride_over_kernel": (5, 6, [9, 11], [2, 2], {"strides": [3, 4], "pads": [0] * 4}),
    "same_upper": (5, 7, [HEIGHT, WIDTH], [4, 3], {"auto_pad": "SAME_UPPER", "strides": [2, 2]}),
    "same_lower": (5, 7, [HEIGHT, WIDTH], [4, 3], {"auto_pad": "SAME_LOWER", "strides": [2, 2]}),
    "valid": (5, 7, [7, 6], [3, 2], {"auto_pad": "VALID"}),
    "first_layer_3x3": (3, 16, [13, 17], [3, 3], {"strides": [2, 2]}),
    "first_layer_7x7": (3, 21, [15, 13], [7, 7], {"strides": [2, 2]}),
    "first_layer_dynamic": (3, 9, [HEIGHT, WIDTH], [3, 3], {}),
    "first_layer_dilated": (3, 9, [9, 9], [3, 3], {"dilations": [2, 2]}),
    "first_layer_grey": (1, 11, [9, 7], [5, 5], {}),
    "first_layer_patches": (3, 19, [16, 24], [8, 8], {"strides": [8, 8], "pads": [0] * 4}),
    "grouped": (15, 21, [5, 7], [3, 3], {"group": 3}),
    "grouped_pointwise": (38, 34, [3, 5], [1, 1], {"group": 2}),
    "grouped_strided": (12, 4, [7, 7], [3, 3], {"group": 4, "strides": [2, 2]}),
    "1d": (7, 13, [29], [5], {}),
    "1d_pointwise": (17, 9, [11], [1], {}),
    "1d_dilated": (7, 9, [Dynamic("length", 31, 12)], [3], {"dilations": [4], "strides": [2]}),
    "1d_causal": (1, 9, [67], [16], {"pads": [15, 0], "strides": [8]}),
    "3d": (3, 5, [4, 5, 3], [3, 2, 3], {"strides": [1, 2, 1]}),
}

# 3x3 with a stride of 1 and enough channels for Winograd to pay.
WINOGRAD: dict[str, Form] = {
    "winograd_whole_tiles": (32, 32, [8, 8], [3, 3], {}),
    "winograd_ragged_tiles": (35, 37, [9, 11], [3, 3], {}),
    "winograd_unpadded": (32, 33, [9, 12], [3, 3], {"pads": [0] * 4, "bias": False}),
    "winograd_uneven_pads": (33, 32, [7, 9], [3, 3], {"pads": [2, 0, 1, 3]}),
    "winograd_one_pixel": (64, 64, [1, 1], [3, 3], {}),
    "winograd_deep": (131, 33, [7, 7], [3, 3], {}),
    "winograd_dynamic": (33, 35, [HEIGHT, WIDTH], [3, 3], {}),
    "winograd_grouped": (64, 64, [5, 5], [3, 3], {"group": 2}),
}

DEPTHWISE: dict[str, Form] = {
    **{
        f"depthwise_{size}x{size}_strides_{down}_{across}": (
            21,
            21,
            [HEIGHT, Dynamic("width", 13, 3)],
            [size, size],
            {"group": 21, "strides": [down, across]},
        )
        for size in (3, 5)
        for down, across in ([1, 1], [2, 2], [2, 1], [1, 2])
    },
    "depthwise_7x7": (5, 5, [9, 8], [7, 7], {"group": 5}),
    "depthwise_1x1": (19, 19, [3, 5], [1, 1], {"group": 19}),
    "depthwise_wide": (67, 67, [3, 19], [3, 3], {"group": 67, "bias": False}),
    "depthwise_unpadded": (32, 32, [6, 7], [3, 3], {"group": 32, "pads": [0] * 4}),
    "depthwise_uneven_pads": (9, 9, [6, 8], [3, 3], {"group": 9, "pads": [0, 0, 1, 1]}),
    "depthwise_dilated": (17, 17, [7, 9], [3, 3], {"group": 17, "dilations": [2, 2]}),
    "depthwise_multiplier": (7, 21, [5, 7], [3, 3], {"group": 7}),
    "depthwise_1d": (19, 19, [37], [9], {"group": 19}),
}


def _holes() -> Iterator[Case]:
    """A pixel without a number, as in a depth map, reaches only the windows that hold it."""
    forms = DENSE | WINOGRAD | DEPTHWISE
    for name in (
        *("winograd_whole_tiles", "winograd_ragged_tiles", "winograd_uneven_pads"),
        *("winograd_grouped", "3x3", "first_layer_7x7", "grouped", "1d", "depthwise_wide"),
    ):
        inputs, outputs, image, kernel, attributes = forms[name]
        graph = Graph(f"{name}_with_holes")
        pixels = graph.normal(4, inputs, *(size for size in image if isinstance(size, int)))
        for picture, hole in zip(pixels[1:], (np.nan, np.inf, -np.inf), strict=True):
            picture.flat[graph.random.choice(picture.size, 2)] = hole
        y = conv(graph.input_of(pixels), inputs, outputs, kernel, **attributes)
        yield graph.case(y)

    # Sensors also mark a hole with a huge number, which must not overflow in a transform.
    graph = Graph("winograd_with_huge_pixels")
    pixels = graph.normal(1, 32, 9, 9)
    pixels[0, 3, 4, 4] = np.finfo(np.float32).max
    yield graph.case(conv(graph.input_of(pixels), 32, 32, [3, 3]).op("Tanh"))


def cases() -> Iterator[Case]:
    yield from _holes()
    for name, (inputs, outputs, image, kernel, attributes) in (
        DENSE | WINOGRAD | DEPTHWISE
    ).items():
        graph = Graph(name)
        x = graph.input(BATCH, inputs, *image)
        yield graph.case(conv(x, inputs, outputs, kernel, **attributes))

    graph = Graph("weights_are_inputs")
    x = graph.input(2, 5, 6, 7)
    yield graph.case(
        x.op("Conv", graph.input(7, 5, 3, 3), graph.input(7)),
        x.op("Conv", graph.normal(7, 5, 3, 3), graph.input(7)),
    )

    graph = Graph("no_images")
    yield graph.case(conv(graph.input(0, 5, 6, 7), 5, 7, [3, 3]))

    graph = Graph("float16")
    x = graph.input(BATCH, 5, 6, 7, dtype=np.float16)
    y = x.op("Conv", graph.normal(7, 5, 3, 3).astype(np.float16), pads=[1] * 4)
    yield graph.case(y, tolerance=Tolerance(relative=2**-10, of_largest=1e-5))
