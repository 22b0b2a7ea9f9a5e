"""Einsum, whose equations take different routes through transposes, sums and products."""

from collections.abc import Iterator

import numpy as np

from case import EXACT, ROUNDING, Case
from graph_builder import Dimension, Dynamic, Graph

SIZES: dict[str, Dimension] = {
    "b": Dynamic("b", 2, 3),
    "h": 3,
    "i": Dynamic("i", 4, 1),
    "j": 5,
    "k": Dynamic("k", 6, 2),
}

EQUATIONS = {
    "attention": "bhik,bhjk->bhij",
    "heads_apart": "bihk,bjhk->bhij",
    "relative_positions": "bhik,ijk->bhij",
    "masks": "bik,bkhj->bihj",
    "two_summed_axes": "bihk,khj->bij",
    "outer": "i,j->ji",
    "elementwise": "bij,jib->ijb",
    "row_dots": "ik,ik->i",
    "all_summed": "ijk,kji->",
    "summed_on_one_side": "ijk,kh->i",
    "chain": "ij,jk,kh,hb->bi",
    "shared_by_three": "ik,jk,hk->ijh",
    "implicit": "jk,kh",
    "unchanged": "ij->ij",
    "trace": "kk->",
    "diagonals": "kjkjk,jh->hk",
    "scalar": ",ij->ji",
}

# Equations with NumPy's answer, and the shapes of their operands.
BROADCASTS: dict[str, tuple[str, list[tuple[int, ...]]]] = {
    "ellipsis": ("...ij, ...jk -> ...ik", [(2, 1, 3, 4), (2, 5, 4, 2)]),
    "ellipsis_inside": ("i...j,j...", [(3, 2, 5, 4), (4, 2, 5)]),
    "ellipsis_of_nothing": ("...ij,j->...i", [(3, 4), (4,)]),
    "capitals_come_first": ("ak,kB", [(2, 3), (3, 4)]),
    "summed_axis_of_one": ("ij,jk->ik", [(3, 1), (4, 2)]),
    "summed_axes_of_one": ("ijk,jk->i", [(2, 1, 6), (6, 1)]),
    "nothing_to_sum": ("ijk,jkh->ih", [(2, 0, 3), (0, 3, 4)]),
    "no_rows": ("ijk,kh->hij", [(2, 0, 3), (3, 4)]),
}


def cases() -> Iterator[Case]:
    for name, equation in EQUATIONS.items():
        graph = Graph(name)
        terms = equation.split("->")[0].split(",")
        operands = [graph.input(*(SIZES[label] for label in term)) for term in terms]
        yield graph.case(graph.op("Einsum", *operands, equation=equation))

    for name, (equation, shapes) in BROADCASTS.items():
        graph = Graph(name)
        arrays = [graph.normal(*shape) for shape in shapes]
        y = graph.op("Einsum", *map(graph.input_of, arrays), equation=equation)
        yield graph.case_expecting({y: np.einsum(equation, *arrays)}, ROUNDING)

    graph = Graph("constant_weights")
    x = graph.input(SIZES["b"], SIZES["i"], 3, 8)
    weights = graph.normal(3, 8, 19)
    yield graph.case(
        graph.op("Einsum", x, weights, equation="bihk,hkj->bij"),
        graph.op("Einsum", weights, x, equation="hkj,bihk->bjih"),
    )

    graph = Graph("integers")
    a, b = 2**30 + np.arange(6).reshape(2, 3), 2**29 - np.arange(12).reshape(4, 3)
    y = graph.op("Einsum", graph.input_of(a), graph.input_of(b), equation="ik,jk->ij")
    yield graph.case_expecting({y: a @ b.T}, EXACT)
