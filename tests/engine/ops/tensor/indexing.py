"""Operators that gather, scatter, sort and select, where ONNX's node tests stop short."""

from collections.abc import Iterator

import numpy as np

from case import EXACT, Case
from graph_builder import Dynamic, Graph
from onnx import TensorProto

ROWS = Dynamic("rows", 4, 7)
# One for each width that elements are moved in.
WIDTHS = (np.uint8, np.float16, np.float32, np.int64)


def _gathers() -> Iterator[Case]:
    for dtype in WIDTHS:
        graph = Graph(f"gather_{np.dtype(dtype).name}")
        x = graph.input(ROWS, 5, 6, dtype=dtype, between=(0, 200))
        narrower = graph.input(3, 9, 2, dtype=np.int32, between=(-5, 4))
        yield graph.case(
            x.op("GatherElements", narrower, axis=-2),
            x.op("GatherND", graph.input(2, 3, 2, dtype=np.int64, between=(-4, 3))),
            x.op("GatherND", graph.input(7, 3, dtype=np.int64, between=(-4, 3))),
            x.op(
                "GatherND", graph.input(ROWS, 2, 1, dtype=np.int64, between=(-5, 4)), batch_dims=1
            ),
            x.op("Gather", narrower, axis=2),
            tolerance=EXACT,
        )

    graph = Graph("reverse_sequence")
    x = graph.input(3, 4, ROWS)
    yield graph.case(
        x.op("ReverseSequence", [0, 4, 2], batch_axis=0, time_axis=1),
        x.op("ReverseSequence", [3, 1, 2, 3]),
        tolerance=EXACT,
    )


def _scatters() -> Iterator[Case]:
    for dtype in (np.float32, np.int32):
        graph = Graph(f"scatter_reductions_{np.dtype(dtype).name}")
        x = graph.input(4, 5, dtype=dtype, between=(-9, 9))
        # More indices than places, so that some repeat.
        elements = graph.input(3, 8, dtype=np.int32, between=(-5, 4))
        element_updates = graph.input(3, 8, dtype=dtype, between=(1, 3))
        rows = graph.input(2, 3, 1, dtype=np.int64, between=(-4, 3))
        row_updates = graph.input(2, 3, 5, dtype=dtype, between=(1, 3))
        yield graph.case(
            *(
                output
                for name in ("add", "mul", "max", "min")
                for output in (
                    x.op("ScatterElements", elements, element_updates, axis=1, reduction=name),
                    x.op("ScatterND", rows, row_updates, reduction=name),
                )
            ),
            tolerance=EXACT,
        )

    for dtype in WIDTHS:
        graph = Graph(f"scatter_{np.dtype(dtype).name}")
        x = graph.input(ROWS, 3, dtype=dtype, between=(0, 99))
        updates = np.array([[101, 102], [103, 104]], dtype)
        yield graph.case(
            x.op("ScatterElements", np.array([[0, -1], [2, 1]]), updates),
            x.op("ScatterND", np.array([[[0, 0], [-1, 2]], [[1, -1], [2, 1]]]), updates),
            tolerance=EXACT,
        )

    graph = Graph("scatter_opset9", 9)
    y = graph.input(3, 4).op("Scatter", np.array([[3], [0]]), graph.input(2, 1), axis=1)
    yield graph.case(y, tolerance=EXACT)

    graph = Graph("cache_wraps_around", 24)
    cache, update = graph.normal(2, 3, 4, 2), graph.normal(2, 3, 3, 2)
    expected = cache.copy()
    expected[0][:, [3, 0, 1]] = update[0]
    expected[1][:, [2, 3, 0]] = update[1]
    y = graph.input_of(cache).op("TensorScatter", update, [3, 10], mode="circular")
    yield graph.case_expecting({y: expected}, EXACT)


def _sorts() -> Iterator[Case]:
    graph = Graph("top_k_of_ties")
    x = graph.input(ROWS, 40, 3, between=(-3, 3))
    yield graph.case(
        *graph.op_with_outputs(2, "TopK", x, [40], axis=1),
        *graph.op_with_outputs(2, "TopK", x, [5], axis=1, largest=0),
        *graph.op_with_outputs(2, "TopK", x, graph.input_of(np.array([0]))),
        *graph.op_with_outputs(2, "TopK", x, x.op("Shape", end=1), axis=0),
        *graph.op_with_outputs(2, "TopK", x, graph.input_of(np.array([2]))),
        tolerance=EXACT,
    )

    graph = Graph("top_k_opset7", 7)
    yield graph.case(*graph.op_with_outputs(2, "TopK", graph.input(3, 9), k=4), tolerance=EXACT)

    graph = Graph("top_k_orders_every_value")
    answers = {}
    for values in (
        np.array([0, np.nan, -np.inf, -0.0, 1e-45, -np.nan, np.inf, 0, -1], np.float32),
        np.array([2**63, 1, 2**64 - 1, 2**63 - 1, 2**63 + 1], np.uint64),
        np.array([2**60 + 1, -(2**63), 2**60, 2**63 - 1], np.int64),
    ):
        x = graph.input_of(values)
        least, positions = graph.op_with_outputs(2, "TopK", x, [len(values)], largest=0)
        order = np.argsort(values, kind="stable")
        answers |= {least: values[order], positions: order}
    yield graph.case_expecting(answers, EXACT)

    graph = Graph("unique")
    x = graph.input(2, Dynamic("slices", 23, 1), 2, dtype=np.int64, between=(-1, 0))
    yield graph.case(
        *(
            output
            for is_sorted in (0, 1)
            for axis in ({}, {"axis": 1}, {"axis": -1})
            for output in graph.op_with_outputs(4, "Unique", x, sorted=is_sorted, **axis)
        ),
        graph.input(50, between=(1, 9)).op("Unique"),
        tolerance=EXACT,
    )


def _selections() -> Iterator[Case]:
    graph = Graph("shapes_that_depend_on_data")
    x = graph.input(ROWS, 5, 3)
    positions = x.op("Greater", 0.5).op("NonZero").op("Transpose")
    chosen = x.op("GatherND", positions)
    yield graph.case(
        positions,
        x.op("ScatterND", positions, chosen * 2.0),
        x.op("Greater", 99.0).op("NonZero"),
        x.op("Relu").op("NonZero"),
        x.op("Compress", graph.input(4, dtype=np.bool_, between=(0, 1)), axis=-2).op("Neg"),
        x.op("Compress", x.op("Less", 0.0).op("Reshape", [-1])),
        x.op("Compress", np.zeros(3, np.bool_), axis=2),
        tolerance=EXACT,
    )


def _patterns() -> Iterator[Case]:
    graph = Graph("triangles")
    x = graph.input(2, ROWS, 5)
    yield graph.case(
        *(x.op("Trilu", k, upper=upper) for upper in (0, 1) for k in (-9, -2, 0, 1, 9)),
        x.op("Greater", 0.0).op("Trilu", graph.input_of(np.array(1))),
        *(graph.input(ROWS, 5).op("EyeLike", k=k, dtype=TensorProto.INT64) for k in (-3, 4, 9)),
        tolerance=EXACT,
    )

    graph = Graph("one_hot")
    indices = graph.input(ROWS, 3, dtype=np.int64, between=(-7, 7))
    values = np.array([-1, 2], np.float32)
    yield graph.case(
        *(indices.op("OneHot", 5, values, axis=axis) for axis in (0, 1, -1)),
        indices.op("OneHot", graph.input_of(np.array([3])), values),
        tolerance=EXACT,
    )

    graph = Graph("blocks")
    x = graph.input(2, 18, ROWS, 2)
    image = x.op("DepthToSpace", blocksize=3, mode="CRD")
    yield graph.case(
        image,
        x.op("DepthToSpace", blocksize=3),
        image.op("SpaceToDepth", blocksize=3),
        x.op("CenterCropPad", [5, 21], axes=[-2, 1]),
        tolerance=EXACT,
    )


def cases() -> Iterator[Case]:
    yield from _gathers()
    yield from _scatters()
    yield from _sorts()
    yield from _selections()
    yield from _patterns()
