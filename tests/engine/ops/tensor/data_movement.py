"""Operators that only move elements, at each element width."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from case import EXACT, Case
from graph_builder import BATCH, Dynamic, Graph
from layers import reshape, size_of
from onnx import TensorProto

INT64 = np.iinfo(np.int64)


def cases() -> Iterator[Case]:
    for dtype in (np.uint8, np.float16, np.float32, np.int64):
        graph = Graph(f"moves_{dtype.__name__}")
        x = graph.input(BATCH, 3, Dynamic("rows", 5, 18), 17, dtype=dtype, between=(0, 255))
        yield graph.case(
            *(x.op("Transpose", perm=[0, *axes]) for axes in permutations([1, 2, 3])),
            x.op("Slice", [1, -2], [INT64.max, INT64.min], [2, 3], [2, -3]),
            x.op("Slice", [4], [2], [3]),
            x.op("Gather", np.array([[-1, 0], [2, 2]]), axis=2),
            x.op("Gather", np.array(16, np.int32), axis=3),
            x.op("Concat", x.op("Slice", [0], [0], [2]), x, axis=2),
            x.op("Unsqueeze", [2]).op("Expand", [2, 1, 1]),
            x.op("Tile", [1, 1, 2, 2]),
            x.op("Pad", [0, 0, 2, -1, 0, 1, -2, 3]),
            *(x.op("Pad", [0, 1, 0, 3, 0, 2, 1, 0], mode=mode) for mode in ("edge", "reflect")),
            *graph.op_with_outputs(3, "Split", x, axis=3, num_outputs=3),
            tolerance=EXACT,
        )

    graph = Graph("shape_arithmetic")
    x = graph.input(BATCH, Dynamic("rows", 6, 4), Dynamic("columns", 5, 9))
    batch, rows, columns = (size_of(x, axis) for axis in range(3))
    yield graph.case(
        reshape(x, batch, rows * columns),
        reshape(x, batch, rows / 2, -1),
        reshape(x, 0, columns, rows),
        x.op("Slice", columns - 3, columns.op("Min", [7]), [2]),
        x.op(
            "Slice", [0], (columns.op("Cast", to=TensorProto.FLOAT) * 0.5).op("CastLike", rows), [2]
        ),
        x + graph.op("Range", 0, columns.op("Squeeze"), 1).op("CastLike", x),
        x.op("Shape").op("ConstantOfShape"),
        x * rows.op("CastLike", x),
        tolerance=EXACT,
    )
