"""Softmax and the norms, with rows on both sides of the 16 lanes that sums use."""

from collections.abc import Iterator

import numpy as np

from case import Case, Tolerance
from graph_builder import BATCH, Dynamic, Graph, Value
from layers import batch_norm, conv, dense, longhand_layer_norm, mean

ROW_LENGTHS = [1, 3, 15, 16, 17, 47, 64, 385]


def _softmax_cases() -> Iterator[Case]:
    for length in ROW_LENGTHS:
        graph = Graph(f"softmax_{length}")
        x = graph.input(BATCH, 3, length) * 5.0
        yield graph.case(x.op("Softmax"), x.op("LogSoftmax"))

    graph = Graph("softmax_on_each_axis")
    x = graph.input(BATCH, 5, Dynamic("height", 3, 18), 7)
    yield graph.case(
        *(
            image.op(op, axis=axis)
            for image in (x, conv(x, 5, 19, [1, 1]))
            for op in ("Softmax", "LogSoftmax")
            for axis in (1, 2, -1)
        )
    )

    graph = Graph("softmax_far_from_zero")
    x = graph.input(BATCH, 37, between=(-20, 20))
    outputs = [(x + offset).op("Softmax") for offset in (-1e4, 1e4)]
    yield graph.case(*outputs, tolerance=Tolerance(relative=1e-5))


def _layer_norm_cases() -> Iterator[Case]:
    # A row of one has no variance, and its result is the bias plus amplified rounding.
    for length in ROW_LENGTHS[1:]:
        graph = Graph(f"layer_norm_{length}")
        x = graph.input(BATCH, 3, length)
        yield graph.case(
            x.op("LayerNormalization", graph.normal(length), graph.normal(length)),
            x.op("LayerNormalization", graph.normal(length), epsilon=0.1),
            longhand_layer_norm(x, length),
            longhand_layer_norm(x, length, epsilon=0.1),
        )

    graph = Graph("layer_norm_over_two_axes")
    x = graph.input(BATCH, 3, 5, 7)
    yield graph.case(x.op("LayerNormalization", graph.normal(5, 7), graph.normal(5, 7), axis=2))

    graph = Graph("layer_norm_statistics")
    x = graph.input(BATCH, 3, 21)
    yield graph.case(*graph.op_with_outputs(3, "LayerNormalization", x, graph.normal(21)))

    # The mean of squares less the squared mean would lose every digit. The mean of 32 whole
    # numbers is exact, so the formula in float64 is a fair target.
    graph = Graph("layer_norm_far_from_zero")
    rows = graph.random.integers(9990, 10010, (3, 32)).astype(np.float64)
    y = graph.input_of(rows.astype(np.float32)).op("LayerNormalization", np.ones(32, np.float32))
    centred = rows - rows.mean(-1, keepdims=True)
    expected = centred / np.sqrt(rows.var(-1, keepdims=True) + 1e-5)
    yield graph.case_expecting({y: expected.astype(np.float32)}, Tolerance(of_largest=1e-5))

    graph = Graph("layer_norm_of_residual")
    x = graph.input(BATCH, Dynamic("length", 5, 2), 21)
    total = dense(x, 21, 21) + x
    yield graph.case(longhand_layer_norm(total, 21) + total, longhand_layer_norm(x + x, 21))


def _layer_norm_near_misses() -> Iterator[Case]:
    def deviation_of(centred: Value, axis: int = -1, power: float = 2.0) -> Value:
        return (mean(centred.op("Pow", power), axis) + 1e-5).op("Sqrt")

    # Every axis has the same size, so that a wrong one would still fit.
    graph = Graph("not_layer_norm")
    x, other = graph.input(BATCH, 9, 9), graph.input(BATCH, 9, 9)
    centred, by_column, off_centre = x - mean(x, -1), x - mean(x, 1), x - mean(other, -1)
    by_plane, flipped = x - mean(x, 1, 2), mean(x, -1) - x
    yield graph.case(
        by_column / deviation_of(by_column, axis=1),
        by_plane / deviation_of(by_plane),
        off_centre / deviation_of(off_centre),
        flipped / deviation_of(flipped),
        centred / deviation_of(centred, axis=1),
        centred / deviation_of(centred, power=4.0),
        centred / (mean(centred * centred, -1).op("Sqrt") + 0.1),
        x / deviation_of(x),
    )

    for name, shape in {"column": (9, 1), "matrix": (9, 9), "scalar": ()}.items():
        graph = Graph(f"layer_norm_scaled_by_{name}")
        x = graph.input(BATCH, 9, 9)
        centred = x - mean(x, -1)
        normalized = centred / deviation_of(centred)
        yield graph.case(normalized * graph.normal(*shape) + graph.normal(*shape))

    graph = Graph("layer_norm_drops_the_mean_axis")
    x = graph.input(9, 9)
    centred = x - x.op("ReduceMean", [-1], keepdims=0)
    yield graph.case(centred / deviation_of(centred))

    for kept in ("mean", "centred", "deviation", "normalized"):
        graph = Graph(f"layer_norm_keeps_{kept}")
        x = graph.input(BATCH, 5, 21)
        inner = {"mean": mean(x, -1)}
        inner["centred"] = x - inner["mean"]
        inner["deviation"] = deviation_of(inner["centred"])
        inner["normalized"] = inner["centred"] / inner["deviation"]
        yield graph.case(inner["normalized"] * graph.normal(21) + graph.normal(21), inner[kept])


def _channel_norm_cases() -> Iterator[Case]:
    for shape in ([19], [19, 7], [19, 3, 5]):
        graph = Graph(f"batch_norm_rank_{len(shape) + 1}")
        yield graph.case(batch_norm(graph.input(BATCH, *shape), 19, epsilon=0.1))

    graph = Graph("instance_norm")
    x = graph.input(BATCH, 5, Dynamic("height", 5, 2), 7)
    yield graph.case(
        x.op("InstanceNormalization", graph.normal(5), graph.normal(5)),
        conv(x, 5, 19, [3, 3]).op("InstanceNormalization", graph.normal(19), graph.normal(19)),
    )


def cases() -> Iterator[Case]:
    yield from _softmax_cases()
    yield from _layer_norm_cases()
    yield from _layer_norm_near_misses()
    yield from _channel_norm_cases()
