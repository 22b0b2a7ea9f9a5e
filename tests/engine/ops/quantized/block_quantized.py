"""onnxruntime's MatMulNBits and GatherBlockQuantized."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from case import EXACT, Array, Case, Tolerance
from graph_builder import BATCH, Dynamic, Graph, Value
from onnx import TensorProto, helper

LENGTH = Dynamic("length", 7, 1)


@dataclass(frozen=True)
class Matrix:
    depth: int
    columns: int
    bits: int
    block_size: int
    weights: Array
    scales: Array
    zero_points: Array | None

    def times(self, x: Value, bias: Array | None = None, accuracy_level: int = 0) -> Value:
        sizes = {"K": self.depth, "N": self.columns, "block_size": self.block_size}
        operands = (x, self.weights, self.scales, self.zero_points, None, bias)
        return x.graph.microsoft(
            "MatMulNBits", *operands, bits=self.bits, accuracy_level=accuracy_level, **sizes
        )


def _matrix(
    graph: Graph,
    depth: int,
    columns: int,
    bits: int,
    block_size: int,
    zero_points: DTypeLike | None,
    dtype: DTypeLike = np.float32,
) -> Matrix:
    """The padding of the last block is random too, and must not count."""
    blocks = -(-depth // block_size)
    signs = graph.random.choice([-1, 1], (columns, blocks))
    scales = (graph.positive(columns, blocks) * signs / 2**bits).astype(dtype)
    points = None
    if zero_points == np.uint8:
        points = graph.integers(np.uint8, columns, -(-blocks * bits // 8))
    elif zero_points:
        points = graph.random.uniform(0, 2**bits - 1, (columns, blocks)).astype(zero_points)
    weights = graph.integers(np.uint8, columns, blocks, block_size * bits // 8)
    return Matrix(depth, columns, bits, block_size, weights, scales, points)


def _eight_bit_rows(graph: Graph, *shape: int) -> Array:
    """Whole numbers, with 127 in every 16. Rounding a block or a row to int8 loses nothing."""
    numbers = graph.random.integers(-127, 127, shape, endpoint=True)
    numbers[..., ::16] = graph.random.choice([-127, 127], numbers[..., ::16].shape)
    return numbers.astype(np.float32)


def _products() -> Iterator[Case]:
    for bits, block_size in itertools.product((2, 4, 8), (16, 32, 64, 128, 256)):
        graph = Graph(f"matmul_{bits}_bits_in_blocks_of_{block_size}")
        twins = {}
        for depth, columns, zero_points in (
            (2 * block_size, 64, None),
            (2 * block_size + 5, 37, np.uint8),
        ):
            matrix = _matrix(graph, depth, columns, bits, block_size, zero_points)
            bias = graph.normal(columns) * 100 if zero_points else None
            x = graph.input_of(_eight_bit_rows(graph, BATCH.size, depth), is_batch=True)
            exact = matrix.times(x, bias)
            twins |= {exact: exact, matrix.times(x, bias, accuracy_level=4): exact}
        yield graph.case_matching(twins)

    for bits in (4, 8):
        graph = Graph(f"matmul_{bits}_bits_by_row_count")
        matrix = _matrix(graph, 96, 83, bits, 32, np.uint8)
        twins = {}
        for rows in ((), (1,), (2,), (5,), (2, 8), (67,)):
            x = graph.input_of(_eight_bit_rows(graph, *rows, 96))
            exact = matrix.times(x)
            twins |= {exact: exact, matrix.times(x, accuracy_level=4): exact}
        yield graph.case_matching(twins)

        # Below level 4, nothing may be rounded to int8. twinfer does not take up 2 and 3.
        graph = Graph(f"matmul_{bits}_bits_below_accuracy_level_4")
        matrix = _matrix(graph, 80, 19, bits, 32, np.uint8)
        x = graph.input(BATCH, LENGTH, 80)
        exact = matrix.times(x)
        yield graph.case_matching({matrix.times(x, None, level): exact for level in (1, 2, 3)})

        # Each activation moves by at most half a step, and a weight is at most 1.
        graph = Graph(f"matmul_{bits}_bits_at_accuracy_level_4")
        matrix = _matrix(graph, 32, 19, bits, 16, None)
        rows = graph.random.uniform(-1, 1, (BATCH.size, 5, 32)).astype(np.float32)
        rows[0, 0] = 0
        x = graph.input_of(rows, is_batch=True)
        twins = {matrix.times(x, accuracy_level=4): matrix.times(x)}
        yield graph.case_matching(twins, Tolerance(absolute=32 / 254))


def _other_forms() -> Iterator[Case]:
    graph = Graph("matmul_with_float_zero_points")
    x = graph.input(BATCH, LENGTH, 70)
    yield graph.case(_matrix(graph, 70, 11, 4, 32, np.float32).times(x, graph.normal(11)))

    graph = Graph("matmul_in_a_block_of_layers")
    x = graph.input(BATCH, LENGTH, 48)
    up, down = _matrix(graph, 48, 40, 4, 16, None), _matrix(graph, 40, 48, 4, 16, np.uint8)
    yield graph.case(down.times((up.times(x) + graph.normal(40)).op("Relu")) + x)

    graph = Graph("matmul_with_flat_parameters")
    matrix = _matrix(graph, 48, 5, 4, 16, np.uint8)
    flat = (matrix.weights, matrix.scales.ravel(), np.ravel(np.asarray(matrix.zero_points)))
    x = graph.input(LENGTH, 48)
    sizes = {"K": 48, "N": 5, "block_size": 16}
    yield graph.case(
        graph.microsoft("MatMulNBits", x, *flat, **sizes),
        graph.microsoft("MatMulNBits", x, *map(graph.input_of, flat), **sizes),
        matrix.times(graph.input(0, 48)),
    )

    # onnxruntime rounds each weight to float16, and both round the result.
    graph = Graph("matmul_in_float16")
    x = graph.input(BATCH, LENGTH, 70, dtype=np.float16)
    bias = graph.normal(11).astype(np.float16)
    forms = ((4, None), (4, np.uint8), (4, np.float16), (8, np.uint8))
    yield graph.case(
        *(
            _matrix(graph, 70, 11, bits, 32, zero, np.float16).times(x, bias)
            for bits, zero in forms
        ),
        tolerance=Tolerance(of_largest=2**-9),
    )


def _lookups() -> Iterator[Case]:
    """A small whole number times a scale is rounded once, so these are exact."""
    for bits in (2, 4, 8):
        graph = Graph(f"gather_{bits}_bit_fields")
        indices = graph.input(BATCH, LENGTH, dtype=np.int64, between=(-11, 10))
        outputs = []
        for shape, block_size in (((11, 40), 16), ((11, 2, 24), 32), ((11, 300), 256)):
            blocks = -(-shape[-1] // block_size)
            table = graph.integers(np.uint8, *shape[:-1], shape[-1] * bits // 8)
            operands = (table, indices, graph.positive(*shape[:-1], blocks))
            zero_points = graph.integers(np.uint8, *shape[:-1], -(-blocks * bits // 8))
            layout = {"bits": bits, "block_size": block_size, "quantize_axis": len(shape) - 1}
            outputs += [
                graph.microsoft("GatherBlockQuantized", *operands, each, **layout)
                for each in (None, zero_points)
            ]
        yield graph.case(*outputs, tolerance=EXACT)

    for name, element_type, low in (
        ("int4", TensorProto.INT4, -8),
        ("uint4", TensorProto.UINT4, 0),
    ):
        graph = Graph(f"gather_{name}", opset=21)
        dtype = helper.tensor_dtype_to_np_dtype(element_type)
        indices = graph.input(2, LENGTH, dtype=np.int32, between=(-3, 2))
        shape = (19, 3, 37)
        table = graph.constant(graph.random.integers(low, low + 16, shape).astype(dtype))
        outputs = []
        for gather_axis, quantize_axis in ((0, 2), (0, 0), (1, -1), (2, 0), (2, 2)):
            blocks = list(shape)
            blocks[quantize_axis] = -(-shape[quantize_axis] // 16)
            scales = graph.positive(*blocks).astype(np.float16 if gather_axis == 1 else np.float32)
            zero_points = graph.random.integers(low, low + 16, blocks).astype(dtype)
            layout = {"gather_axis": gather_axis, "quantize_axis": quantize_axis, "block_size": 16}
            outputs += [
                graph.microsoft("GatherBlockQuantized", table, indices, scales, each, **layout)
                for each in (None, zero_points)
            ]
        yield graph.case(*outputs, tolerance=EXACT)


def cases() -> Iterator[Case]:
    yield from _products()
    yield from _other_forms()
    yield from _lookups()
