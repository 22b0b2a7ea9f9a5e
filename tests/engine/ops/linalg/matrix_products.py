"""MatMul and Gemm, with sizes on both sides of every tile and cache block."""

from collections.abc import Iterator

import numpy as np

from case import EXACT, Case, Tolerance
from graph_builder import BATCH, Dynamic, Graph
from layers import dense

# Rows, depth, columns.
SIZES = [
    (1, 1, 1),
    (1, 37, 131),
    (2, 3, 5),
    (5, 17, 15),
    (6, 16, 64),
    (7, 33, 65),
    (13, 9, 97),
    (25, 19, 1),
    (3, 401, 21),
    (7, 1031, 13),
    (1, 4099, 7),
]

# Shapes of two inputs.
BROADCASTS = {
    "vector_vector": ([19], [19]),
    "vector_matrices": ([19], [2, 19, 7]),
    "matrices_vector": ([2, 5, 19], [19]),
    "matrix_matrices": ([5, 19], [3, 19, 7]),
    "both_broadcast": ([2, 1, 5, 9], [3, 9, 17]),
    "no_rows": ([0, 5], [5, 3]),
    "no_columns": ([3, 5], [5, 0]),
}


def _matmul_cases() -> Iterator[Case]:
    for rows, depth, columns in SIZES:
        graph = Graph(f"weights_{rows}x{depth}x{columns}")
        yield graph.case(graph.input(BATCH, rows, depth) @ graph.weights(depth, columns))

        graph = Graph(f"inputs_{rows}x{depth}x{columns}")
        yield graph.case(graph.input(BATCH, rows, depth) @ graph.input(BATCH, depth, columns))

    for name, (left, right) in BROADCASTS.items():
        graph = Graph(name)
        a, b = graph.input(*left), graph.input(*right)
        yield graph.case(
            a @ b, a @ graph.normal(*right), graph.op("MatMul", graph.normal(*left), b)
        )

    graph = Graph("no_depth")
    x = graph.input(3, 0)
    zeros = np.zeros((3, 5), np.float32)
    products = [x @ graph.input(0, 5), x @ graph.normal(0, 5)]
    yield graph.case_expecting(dict.fromkeys(products, zeros), EXACT)

    graph = Graph("dynamic_rows")
    yield graph.case(dense(graph.input(BATCH, Dynamic("rows", 11, 1), 23), 23, 35))

    graph = Graph("rows_shrink_to_none")
    yield graph.case(dense(graph.input(BATCH, Dynamic("rows", 2, 0), 5), 5, 3))

    graph = Graph("own_transpose")
    x = graph.input(BATCH, 9, 21)
    transposed = x.op("Transpose", perm=[0, 2, 1])
    yield graph.case(x @ transposed, transposed @ x)

    for dtype in (np.int32, np.int64):
        graph = Graph(dtype.__name__)
        x = graph.input(BATCH, 5, 11, dtype=dtype, between=(-9000, 9000))
        yield graph.case(x @ graph.random.integers(-9000, 9000, (11, 7)).astype(dtype))

    graph = Graph("float64")
    x = graph.input(BATCH, 5, 11, dtype=np.float64)
    yield graph.case(x @ graph.random.normal(size=(11, 7)), tolerance=Tolerance(of_largest=1e-14))

    graph = Graph("float16")
    x = graph.input(BATCH, 5, 43, dtype=np.float16)
    y = x @ graph.weights(43, 19).astype(np.float16)
    yield graph.case(y, tolerance=Tolerance(relative=2**-10, of_largest=1e-5))


def _gemm_cases() -> Iterator[Case]:
    graph = Graph("gemm_classifier")
    x = graph.input(BATCH, 513)
    yield graph.case(x.op("Gemm", graph.weights(513, 37).T, graph.normal(37), transB=1))

    graph = Graph("gemm_scaled")
    x, weights, bias = graph.input(BATCH, 29), graph.weights(29, 19), graph.normal(19)
    scales = [(0.5, 1.0), (1.0, -2.0), (-1.5, 0.25), (1.0, 0.0)]
    yield graph.case(*(x.op("Gemm", weights, bias, alpha=a, beta=b).op("Relu") for a, b in scales))

    graph = Graph("gemm_bias_shapes")
    x, weights = graph.input(7, 11), graph.weights(11, 7)
    shapes: list[list[int]] = [[], [1], [7], [1, 7], [7, 1], [7, 7]]
    yield graph.case(
        *(x.op("Gemm", weights, graph.normal(*shape)) for shape in shapes),
        *(x.op("Gemm", weights, graph.input(*shape)) for shape in shapes),
    )

    graph = Graph("gemm_transposed")
    x = graph.input(13, 13)
    yield graph.case(
        *(
            x.op("Gemm", other, transA=transpose_a, transB=transpose_b)
            for other in (graph.weights(13, 13), graph.input(13, 13))
            for transpose_a in (0, 1)
            for transpose_b in (0, 1)
        )
    )


def _epilogue_cases() -> Iterator[Case]:
    graph = Graph("bias_and_residual")
    x = graph.input(BATCH, 7, 19)
    yield graph.case(
        dense(x, 19, 19) + x,
        (x + dense(x, 19, 19)).op("Relu"),
        dense(x, 19, 19).op("Relu") + x,
        dense(x, 19, 19) + dense(x, 19, 19),
    )

    # The matrix is square, so that a vector along the wrong axis would still fit.
    graph = Graph("not_a_bias")
    x = graph.input(BATCH, 9, 9)
    yield graph.case(
        x @ graph.weights(9, 9) + graph.normal(9, 1),
        x @ graph.weights(9, 9) + graph.normal(9, 9),
        x @ graph.weights(9, 9) + graph.input(BATCH, 1, 9),
        x @ graph.weights(9, 1) + graph.normal(9),
        x @ graph.weights(9, 1) + x,
        x @ graph.weights(9, 9) - graph.normal(9),
        graph.normal(9) - x @ graph.weights(9, 9),
        x - dense(x, 9, 9),
    )

    graph = Graph("bias_raises_the_rank")
    yield graph.case(graph.input(5, 9) @ graph.weights(9, 7) + graph.normal(1, 1, 7))

    graph = Graph("residual_broadcasts_when_resized")
    x = graph.input(BATCH, 5, 9)
    yield graph.case(dense(x, 9, 7) + graph.input(BATCH, Dynamic("rows", 5, 1), 7))

    graph = Graph("product_also_used_elsewhere")
    product = graph.input(BATCH, 5, 9) @ graph.weights(9, 7)
    biased = product + graph.normal(7)
    yield graph.case(product, biased.op("Relu"), biased.op("Neg"), biased + biased)

    graph = Graph("scaled_before_and_after")
    x = graph.input(BATCH, 5, 9)
    yield graph.case(dense(x * 0.3, 9, 7), dense(x, 9, 7) / 3.0, dense(x, 9, 7) * graph.normal(7))


def cases() -> Iterator[Case]:
    yield from _matmul_cases()
    yield from _gemm_cases()
    yield from _epilogue_cases()
