"""Resize and Upsample, straight from an input and on a convolution's channels-last result."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from math import ceil, floor

import numpy as np

from case import EXACT, Array, Case
from graph_builder import BATCH, Dimension, Dynamic, Graph, Value
from layers import conv

IMAGE: list[Dimension] = [Dynamic("height", 7, 4), Dynamic("width", 10, 13)]
TRANSFORMS = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric")
HALF = Fraction(1, 2)


def _floats(*numbers: float) -> Array:
    return np.array(numbers, np.float32)


def _images(graph: Graph) -> tuple[Value, Value]:
    x = graph.input(BATCH, 3, *IMAGE)
    return x, conv(x, 3, 5, [1, 1])


def _nearest_ties() -> Case:
    """Exact fractions say which outputs fall on an element, or half-way between two."""
    graph = Graph("nearest_ties")
    roundings = {
        "round_prefer_floor": lambda x: ceil(x - HALF),
        "round_prefer_ceil": lambda x: floor(x + HALF),
        "floor": floor,
        "ceil": ceil,
    }
    expected = {}
    for before, after in ((20, 6), (14, 21), (26, 11), (6, 33)):
        x = graph.input_of(np.arange(before, dtype=np.float32))
        sources = {
            "half_pixel": [(i + HALF) * before / after - HALF for i in range(after)],
            "asymmetric": [Fraction(i * before, after) for i in range(after)],
            "align_corners": [Fraction(i * (before - 1), after - 1) for i in range(after)],
        }
        for transform, mode in product(sources, roundings):
            y = x.op(
                "Resize",
                None,
                None,
                [after],
                coordinate_transformation_mode=transform,
                nearest_mode=mode,
            )
            indices = [roundings[mode](source) for source in sources[transform]]
            expected[y] = np.clip(indices, 0, before - 1).astype(np.float32)
    return graph.case_expecting(expected, EXACT)


def cases() -> Iterator[Case]:
    yield _nearest_ties()

    for mode in ("nearest", "linear", "cubic"):
        graph = Graph(mode)
        images = _images(graph)
        yield graph.case(
            *(
                x.op("Resize", None, scales, mode=mode, coordinate_transformation_mode=transform)
                for x in images
                for transform in TRANSFORMS
                for scales in (_floats(1, 1, 2, 3), _floats(1, 1, 1.75, 0.7))
            ),
            *(
                x.op(
                    "Resize",
                    None,
                    None,
                    sizes,
                    axes=[3, 2],
                    mode=mode,
                    coordinate_transformation_mode=transform,
                )
                for x in images
                for transform in ("align_corners", "pytorch_half_pixel")
                for sizes in ([6, 12], [1, 6])
            ),
        )

    graph = Graph("antialias")
    images = _images(graph)
    yield graph.case(
        *(
            x.op(
                "Resize",
                None,
                _floats(1, 1, 0.6, 0.3),
                mode=mode,
                antialias=1,
                exclude_outside=outside,
            )
            for x, mode, outside in product(images, ("linear", "cubic"), (0, 1))
        )
    )

    # As PyTorch exports interpolate(scale_factor=..., align_corners=True).
    graph = Graph("aligned_corners_by_scale")
    yield graph.case(
        *(
            x.op(
                "Resize",
                None,
                _floats(1, 1, *scales),
                mode=mode,
                coordinate_transformation_mode="align_corners",
            )
            for x, mode, scales in product(
                _images(graph), ("linear", "cubic"), ((1.3, 0.65), (0.7, 2.5))
            )
        )
    )

    graph = Graph("crop")
    x = graph.input(3, 2, 7, 9)
    yield graph.case(
        *(
            image.op(
                "Resize",
                _floats(0, 0, -0.3, 0.9, 1, 1, 1.2, 0.15),
                None,
                [3, channels, 5, 6],
                mode="linear",
                coordinate_transformation_mode="tf_crop_and_resize",
                extrapolation_value=7.0,
            )
            for image, channels in ((x, 2), (conv(x, 2, 5, [1, 1]), 5))
        )
    )

    graph = Graph("sizes_from_shapes", opset=11)
    x, features = _images(graph)
    small = conv(x, 3, 5, [3, 3], strides=[2, 2])
    enlarged = small.op("Resize", _floats(), _floats(), features.op("Shape"), mode="linear")
    yield graph.case(conv(enlarged + features, 5, 4, [3, 3]))

    graph = Graph("other_ranks_and_types")
    yield graph.case(
        graph.input(2, 3, 12).op("Resize", None, _floats(1, 1, 1 / 3), mode="linear"),
        graph.input(1, 2, 3, 4, 5).op("Resize", None, _floats(1, 1, 2, 0.5, 2), mode="linear"),
        graph.input(2, 3, dtype=np.uint8, between=(0, 255)).op("Resize", None, _floats(2, 3)),
        graph.input(2, 3, dtype=np.int32, between=(-9, 9)).op("Resize", None, _floats(1, 2)),
        graph.input(2, 3, 300).op("Resize", None, _floats(1, 1, 4), mode="linear"),
        graph.input(0, 2, 3, 4).op("Resize", None, _floats(1, 1, 2, 2)),
        conv(graph.input(1, 2, 3, 4), 2, 3, [1, 1]).op("Resize", None, _floats(2, 2, 1, 1)),
    )

    for op, opset, scales in (
        ("Upsample", 7, (2.0, 3.0)),
        ("Upsample", 9, (1.5, 2.5)),
        ("Resize", 10, (0.6, 1.5)),
    ):
        graph = Graph(f"{op.lower()}_{opset}", opset=opset)
        listed = [1.0, 1.0, *scales]
        yield graph.case(
            *(
                x.op(op, mode=mode, scales=listed)
                if opset == 7
                else x.op(op, _floats(*listed), mode=mode)
                for x, mode in product(_images(graph), ("nearest", "linear"))
            )
        )
