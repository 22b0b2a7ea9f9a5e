"""Operators that read an image at places that another tensor gives, or that choose such places."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from case import EXACT, Case
from graph_builder import BATCH, Dynamic, Graph
from layers import conv

# Inside the image, across its edge, outside it, smaller than a pixel, and back to front.
REGIONS = np.array(
    [[1, 2, 13, 11], [-5, -3, 8, 30], [40, 40, 50, 50], [4.2, 4.4, 4.6, 4.9], [9, 9, 3, 2]],
    np.float32,
)
REGION_IMAGES = np.array([1, 0, 1, 1, 0])


def _grids() -> Iterator[Case]:
    for opset, modes in ((16, ("bilinear", "bicubic")), (20, ("nearest", "linear", "cubic"))):
        graph = Graph(f"grid_sample_{opset}", opset=opset)
        x = graph.input(BATCH, 2, Dynamic("height", 5, 2), 4)
        # Many points lie outside the image, and some need several reflections.
        grid = graph.input(BATCH, 6, 5, 2) * 2.0
        yield graph.case(
            *(
                x.op("GridSample", grid, mode=mode, padding_mode=padding, align_corners=align)
                for mode, padding, align in product(
                    modes, ("zeros", "border", "reflection"), (0, 1)
                )
            )
        )

    graph = Graph("spatial_transformer")
    outputs = []
    for shape, align in product(((3, 2, 5, 4), (2, 2, 3, 4, 2)), (0, 1)):
        x = graph.input(*shape)
        theta = graph.input(shape[0], len(shape) - 2, len(shape) - 1)
        grid = theta.op("AffineGrid", x.op("Shape"), align_corners=align)
        outputs += [grid, x.op("GridSample", grid, align_corners=align)]
    yield graph.case(*outputs)

    graph = Graph("deform_conv")
    x = graph.input(BATCH, 4, 7, 6)
    offsets, mask = graph.input(BATCH, 24, 4, 5) * 2.0, graph.input(BATCH, 12, 4, 5)
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 1], "offset_group": 2}
    yield graph.case(
        x.op(
            "DeformConv",
            graph.normal(6, 2, 3, 2),
            offsets,
            graph.normal(6),
            mask,
            group=2,
            **window,
        ),
        x.op("DeformConv", graph.normal(3, 4, 3, 2), offsets, **window),
    )


def _regions() -> Iterator[Case]:
    for opset in (10, 16):
        graph = Graph(f"roi_align_{opset}", opset=opset)
        x = graph.input(2, 3, 8, 9)
        size = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5}
        yield graph.case(
            *(
                x.op(
                    "RoiAlign",
                    REGIONS[:count],
                    REGION_IMAGES[:count],
                    mode=mode,
                    sampling_ratio=samples,
                    **size,
                )
                for mode, samples, count in (
                    ("avg", 0, 5),
                    ("avg", 2, 5),
                    ("max", 1, 5),
                    ("avg", 0, 0),
                )
            )
        )

    graph = Graph("max_roi_pool")
    regions = np.column_stack([REGION_IMAGES, REGIONS]).astype(np.float32)
    y = graph.input(2, 3, 8, 9).op("MaxRoiPool", regions, pooled_shape=[3, 2], spatial_scale=0.5)
    yield graph.case(y, tolerance=EXACT)


def _indices() -> Iterator[Case]:
    graph = Graph("max_pool_indices")
    outputs = []
    for order in (0, 1):
        # With so few values, most windows hold a tie.
        for x, kernel in (
            (graph.input(2, 3, 5, 6, between=(0, 2)), [3, 2]),
            (graph.input(2, 2, 3, 4, 5), [2, 2, 3]),
        ):
            pads = [1] * 2 * len(kernel)
            outputs += graph.op_with_outputs(
                2, "MaxPool", x, kernel_shape=kernel, pads=pads, storage_order=order
            )
    yield graph.case(*outputs, tolerance=EXACT)

    graph = Graph("max_unpool")
    window = {"kernel_shape": [2, 3], "strides": [2, 3]}
    x = conv(graph.input(BATCH, 3, 6, 9), 3, 5, [1, 1])
    pooled, indices = graph.op_with_outputs(2, "MaxPool", x, **window)
    yield graph.case(pooled.op("MaxUnpool", indices, **window))


def _suppression() -> Iterator[Case]:
    graph = Graph("non_max_suppression", opset=11)
    count = Dynamic("boxes", 60, 7)
    boxes = graph.input(2, count, 4, between=(1, 9))
    # With so few values, many scores tie, and some equal the threshold.
    scores = graph.input(2, 3, count, between=(0, 6))
    selections = [
        boxes.op("NonMaxSuppression", scores, *limits, center_point_box=centered)
        for centered in (0, 1)
        for limits in ((), (5,), (2**62, 0.5), (9, 0.25, 3.0), (9, None, 99.0))
    ]
    chosen = boxes.op("Gather", selections[2].op("Gather", 2, axis=1), axis=1)
    yield graph.case(*selections, chosen, tolerance=EXACT)


def cases() -> Iterator[Case]:
    yield from _grids()
    yield from _regions()
    yield from _indices()
    yield from _suppression()
