"""Activations alone, after each kernel that may absorb them, and in forms that only look alike."""

import math
from collections.abc import Iterator

import numpy as np

from case import Case
from graph_builder import BATCH, Graph
from layers import ACTIVATIONS, clip, conv, dense

ROOT_2 = math.sqrt(2)


def _near_misses() -> Iterator[Case]:
    graph = Graph("gelu_in_other_orders")
    x = graph.input(BATCH, 37)
    yield graph.case(
        (x * 0.5) * (1.0 + (x / ROOT_2).op("Erf")),
        x * (0.5 * ((x * (1 / ROOT_2)).op("Erf") + 1.0)),
    )

    graph = Graph("not_gelu")
    x, other = graph.input(BATCH, 37), graph.input(BATCH, 37)
    yield graph.case(
        x * ((x / 1.41).op("Erf") + 1.0) * 0.5,
        x * ((x * ROOT_2).op("Erf") + 1.0) * 0.5,
        x * (graph.op("Div", ROOT_2, x).op("Erf") + 1.0) * 0.5,
        x * ((x / ROOT_2).op("Erf") + 1.01) * 0.5,
        x * ((x / ROOT_2).op("Erf") + 1.0) * 0.51,
        other * ((x / ROOT_2).op("Erf") + 1.0) * 0.5,
        0.5 * x * (1.0 + (0.79 * (x + 0.044715 * x.op("Pow", 3.0))).op("Tanh")),
    )

    graph = Graph("not_hard_swish")
    x, other = graph.input(BATCH, 37) * 4.0, graph.input(BATCH, 37)
    yield graph.case(
        x * clip(x + 2.0, 0.0, 6.0) / 6.0,
        x * clip(x + 3.0, 0.0, 5.0) / 6.0,
        x * clip(x + 3.0, -1.0, 6.0) / 6.0,
        x * clip(x + 3.0, 0.0, 6.0) / 5.0,
        x * clip(x + 3.0, 0.0, 6.0) * 6.0,
        other * clip(x + 3.0, 0.0, 6.0) / 6.0,
        x * x.op("HardSigmoid"),
        x * clip(x + np.linspace(3, 4, 37, dtype=np.float32), 0.0, 6.0) / 6.0,
    )

    graph = Graph("not_silu")
    x, other = graph.input(BATCH, 37), graph.input(BATCH, 37)
    yield graph.case(other * x.op("Sigmoid"), x * (x * 1.702).op("Sigmoid"), x + x.op("Sigmoid"))

    graph = Graph("inner_values_are_outputs")
    x = dense(graph.input(BATCH, 5, 9), 9, 21)
    erf, gate, clipped = (x / ROOT_2).op("Erf"), x.op("Sigmoid"), clip(x + 3.0, 0.0, 6.0)
    yield graph.case(x * (erf + 1.0) * 0.5, erf, x * gate, gate, x * clipped / 6.0, clipped)

    graph = Graph("inner_values_are_used_elsewhere")
    x = dense(graph.input(BATCH, 5, 9), 9, 21)
    shifted, gate, raised = (x / ROOT_2).op("Erf") + 1.0, x.op("Sigmoid"), x + 3.0
    yield graph.case(
        x * shifted * 0.5 - shifted, x * gate + gate, x * clip(raised, 0.0, 6.0) / 6.0 * raised
    )

    graph = Graph("constant_raises_the_rank")
    x = graph.input(7)
    yield graph.case(
        x * ((x / ROOT_2).op("Erf") + np.ones((1, 1), np.float32)) * 0.5,
        x * clip(x + 3.0, 0.0, 6.0) / np.full((1, 1, 1), 6, np.float32),
    )


def cases() -> Iterator[Case]:
    for name, activate in ACTIVATIONS.items():
        graph = Graph(name)
        x = graph.input(BATCH, 5, 3, 7) * 3.0
        yield graph.case(
            activate(x),
            activate(dense(x, 7, 21)),
            activate(conv(x, 5, 19, [1, 1])),
            activate(conv(x, 5, 7, [3, 3])),
            activate(conv(x, 5, 5, [3, 3], group=5)),
        )

    graph = Graph("two_in_a_row")
    x = graph.input(BATCH, 5, 3, 7)
    yield graph.case(
        conv(x, 5, 7, [1, 1]).op("Relu").op("Sigmoid"),
        clip(clip(dense(x, 7, 9), -1.0, 0.5), -0.25, 2.0),
        clip(dense(x, 7, 9).op("Relu"), -2.0, -1.0),
    )

    graph = Graph("clip_bounds")
    x = graph.input(5, 7)
    yield graph.case(
        dense(x, 7, 9).op("Clip", None, 0.5),
        dense(x, 7, 9).op("Clip", -0.5),
        dense(x, 7, 9).op("Clip", 1.0, -1.0),
        dense(x, 7, 9).op("Clip", graph.input_of(np.array(-0.25, np.float32)), 0.75),
    )

    graph = Graph("prelu")
    x = graph.input(BATCH, 7, 7, 7)
    slopes = [graph.normal(1), graph.normal(7), graph.normal(7, 1, 1)]
    yield graph.case(*(conv(x, 7, 7, [1, 1]).op("PRelu", slope) for slope in slopes))

    yield from _near_misses()
