"""Reductions along, across and around the axis that vectors run on."""

from collections.abc import Iterator

import numpy as np

from case import EXACT, Case
from graph_builder import BATCH, Dynamic, Graph

OPERATORS = ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare")


def cases() -> Iterator[Case]:
    for op in OPERATORS:
        graph = Graph(op.lower())
        x = graph.input(BATCH, 3, Dynamic("rows", 5, 1), 19) * 0.2 + 1.0
        yield graph.case(
            *(
                x.op(f"Reduce{op}", axes, keepdims=len(axes) % 2)
                for axes in ([1], [2], [-1], [1, 3], [2, 3], [3, 1, 2])
            )
        )

    graph = Graph("long_rows")
    x = graph.input(BATCH, 2, 4099).op("Abs")
    yield graph.case(*(x.op(f"Reduce{op}", [-1]) for op in ("Sum", "Mean", "Max", "L2")))

    graph = Graph("positions_of_ties")
    x = graph.input(BATCH, 5, 37, between=(-2, 2))
    yield graph.case(
        *(
            x.op(op, axis=axis, select_last_index=last)
            for op in ("ArgMax", "ArgMin")
            for axis in (1, 2)
            for last in (0, 1)
        )
    )

    # As doubles, these would all be equal.
    graph = Graph("int64_beyond_double")
    values = 2**60 + np.array([[1, 3, 2], [5, 4, 6]])
    x = graph.input_of(values)
    expected = {
        x.op("ArgMax", axis=1, keepdims=0): values.argmax(1),
        x.op("ArgMin", axis=1, keepdims=0): values.argmin(1),
        x.op("ReduceMax", [1], keepdims=0): values.max(1),
        x.op("ReduceSum", [1], keepdims=0): values.sum(1),
    }
    yield graph.case_expecting(expected, EXACT)
