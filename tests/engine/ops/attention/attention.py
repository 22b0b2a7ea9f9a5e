"""Attention as exporters write it out, and forms that only look alike."""

import math
from collections.abc import Iterator

import numpy as np

from case import Case
from graph_builder import BATCH, Dynamic, Graph, Operand, Value
from layers import dense, longhand_gelu, longhand_layer_norm, reshape, size_of
from onnx import TensorProto

HEADS = 3
HEAD_SIZE = 7
WIDTH = HEADS * HEAD_SIZE
LENGTH = Dynamic("length", 19, 5)
# Equal to the other sizes, so that a wrong axis would still fit.
SQUARE_LENGTH = Dynamic("length", HEAD_SIZE, HEADS)

HEADS_FIRST = [0, 2, 1, 3]
KEYS_TRANSPOSED = [0, 2, 3, 1]
LOWEST = float(np.finfo(np.float32).min)


def _project(x: Value, perm: list[int]) -> Value:
    y = dense(x, WIDTH, WIDTH)
    return reshape(y, size_of(y, 0), size_of(y, 1), HEADS, HEAD_SIZE).op("Transpose", perm=perm)


def _scores(x: Value, memory: Value) -> Value:
    return _project(x, HEADS_FIRST) @ _project(memory, KEYS_TRANSPOSED) / math.sqrt(HEAD_SIZE)


def _mix(weights: Value, memory: Value) -> Value:
    y = (weights @ _project(memory, HEADS_FIRST)).op("Transpose", perm=HEADS_FIRST)
    return reshape(y, size_of(y, 0), size_of(y, 1), WIDTH)


def _attend(scores: Value, memory: Value) -> Value:
    return _mix(scores.op("Softmax", axis=3), memory)


def _padding_mask(graph: Graph, length: Dynamic, hidden: float) -> Value:
    kept = graph.input(BATCH, length, dtype=np.int64, between=(0, 1))
    kept = reshape(kept, size_of(kept, 0), 1, 1, size_of(kept, 1))
    return (1.0 - kept.op("Cast", to=TensorProto.FLOAT)) * hidden


def encoder(graph: Graph) -> Value:
    """A BERT of one layer, from token numbers to hidden states."""
    tokens = graph.input(BATCH, LENGTH, dtype=np.int64, between=(0, 49))
    positions = graph.op("Slice", np.arange(32)[None], [0], size_of(tokens, 1), [1])
    x = graph.op("Gather", graph.normal(50, WIDTH), tokens)
    x = longhand_layer_norm(x + graph.op("Gather", graph.normal(32, WIDTH), positions), WIDTH)
    attended = _attend(_scores(x, x) + _padding_mask(graph, LENGTH, LOWEST), x)
    x = longhand_layer_norm(dense(attended, WIDTH, WIDTH) + x, WIDTH, epsilon=1e-12)
    expanded = longhand_gelu(dense(x, WIDTH, 45))
    return longhand_layer_norm(dense(expanded, 45, WIDTH) + x, WIDTH, epsilon=1e-12)


def _forms() -> Iterator[Case]:
    graph = Graph("encoder")
    yield graph.case(encoder(graph))

    graph = Graph("unmasked")
    x = graph.input(BATCH, Dynamic("length", 67, 1), WIDTH)
    yield graph.case(_attend(_scores(x, x), x))

    graph = Graph("across_two_lengths")
    x, memory_length = graph.input(BATCH, LENGTH, WIDTH), Dynamic("memory", 11, 33)
    memory = graph.input(BATCH, memory_length, WIDTH)
    yield graph.case(
        _attend(_padding_mask(graph, memory_length, -1e4) + _scores(x, memory), memory)
    )

    graph = Graph("every_key_hidden")
    x = graph.input(BATCH, 5, WIDTH)
    yield graph.case(_attend(_scores(x, x) + np.full(5, LOWEST, np.float32), x))

    graph = Graph("causal")
    x = graph.input(BATCH, LENGTH, WIDTH)
    steps = graph.op("Range", 0, x.op("Shape").op("Gather", 1), 1)
    visible = steps.op("LessOrEqual", steps.op("Unsqueeze", [1]))
    yield graph.case(
        _attend(_scores(x, x) + visible.op("Where", 0.0, -math.inf), x),
        _attend(visible.op("Where", _scores(x, x), LOWEST), x),
    )

    graph = Graph("bias_shapes")
    x = graph.input(BATCH, HEAD_SIZE, WIDTH)
    shapes = [(HEADS, HEAD_SIZE, HEAD_SIZE), (HEADS, 1, HEAD_SIZE), (HEAD_SIZE, 1), ()]
    yield graph.case(*(_attend(_scores(x, x) + graph.normal(*shape), x) for shape in shapes))

    graph = Graph("scaled_before_the_product")
    x = graph.input(BATCH, LENGTH, WIDTH)
    yield graph.case(
        _attend((_project(x, HEADS_FIRST) * 0.4) @ _project(x, KEYS_TRANSPOSED), x),
        _attend((_project(x, HEADS_FIRST) * 0.6) @ (_project(x, KEYS_TRANSPOSED) * 0.6), x),
    )

    graph = Graph("one_projection_split_in_three")
    x = graph.input(BATCH, LENGTH, WIDTH)
    packed = dense(x, WIDTH, 3 * WIDTH).op("Reshape", [0, -1, 3, HEADS, HEAD_SIZE])
    packed = packed.op("Transpose", perm=[2, 0, 3, 1, 4])
    query, key, value = (packed.op("Slice", [i], [i + 1], [0]).op("Squeeze", [0]) for i in range(3))
    weights = ((query * 0.4) @ key.op("Transpose", perm=[0, 1, 3, 2])).op("Softmax")
    yield graph.case((weights @ value).op("Transpose", perm=HEADS_FIRST).op("Reshape", [0, 0, -1]))

    graph = Graph("heads_share_keys_and_values")
    query = graph.input(BATCH, HEADS, LENGTH, HEAD_SIZE)
    key, value = graph.input(BATCH, 1, HEAD_SIZE, LENGTH), graph.input(BATCH, 1, LENGTH, 5)
    yield graph.case((query @ key).op("Softmax") @ value)

    graph = Graph("without_heads")
    x = graph.input(BATCH, LENGTH, WIDTH)
    yield graph.case((x @ x.op("Transpose", perm=[0, 2, 1]) * 0.1).op("Softmax") @ x)


def _guarded(weights: Value) -> Value:
    return weights.op("IsNaN").op("Where", 0.0, weights)


def _as_exporters_write_it() -> Iterator[Case]:
    graph = Graph("guarded_against_rows_that_see_nothing")
    x = graph.input(BATCH, 5, WIDTH)
    mask = np.where(np.tri(5, k=-1), 0, -np.inf).astype(np.float32)
    yield graph.case(_mix(_guarded((_scores(x, x) + mask).op("Softmax")), x))

    graph = Graph("scores_hidden_by_where")
    x, visible = graph.input(BATCH, 5, WIDTH), np.tri(5, dtype=bool)
    yield graph.case(
        _attend(graph.op("Where", visible, _scores(x, x), LOWEST) + graph.normal(5), x),
        _attend(graph.op("Where", ~visible, -math.inf, _scores(x, x)), x),
    )

    graph = Graph("heads_folded_into_the_batch")
    x = graph.input(BATCH, LENGTH, WIDTH)
    pasts = [graph.input(BATCH, HEADS, Dynamic("past", 3, 40), HEAD_SIZE) for _ in range(2)]
    key, value = (past.op("Concat", _project(x, HEADS_FIRST), axis=2) for past in pasts)
    batch, length = (x.op("Shape", start=axis, end=axis + 1) for axis in (0, 1))

    def reshaped(tensor: Value, *sizes: Operand) -> Value:
        return tensor.op("Reshape", graph.op("Concat", *sizes, axis=0))

    queries, keys, values = (
        reshaped(each, batch * HEADS, [-1, HEAD_SIZE])
        for each in (_project(x, HEADS_FIRST), key, value)
    )
    total = keys.op("Shape", start=1, end=2)
    scores = reshaped(queries @ keys.op("Transpose", perm=[0, 2, 1]), batch, [HEADS], length, total)
    scores = reshaped(scores + graph.normal(HEADS, 1, 1), batch * HEADS, length, total)
    weights = reshaped(scores.op("Softmax"), batch, [HEADS], length, total)
    mixed = reshaped(weights, batch * HEADS, length, total) @ values
    yield graph.case(reshaped(mixed, batch, [HEADS], length, [HEAD_SIZE]), weights, key, value)

    graph = Graph("windows_folded_into_the_batch")
    query, key = (graph.input(2, HEADS, Dynamic("length", 6, 12), HEAD_SIZE) for _ in range(2))
    yield graph.case(
        *(
            query.op("Reshape", sizes) @ key.op("Reshape", sizes).op("Transpose", perm=[0, 2, 1])
            for sizes in ([-1, 3, HEAD_SIZE], [4 * HEADS, -1, HEAD_SIZE], [2 * HEADS, -1, 2])
        )
    )


def _near_misses() -> Iterator[Case]:
    graph = Graph("softmax_on_another_axis")
    x = graph.input(BATCH, SQUARE_LENGTH, WIDTH)
    yield graph.case(*(_mix(_scores(x, x).op("Softmax", axis=axis), x) for axis in (1, 2)))

    graph = Graph("weights_and_scores_are_outputs")
    x = graph.input(BATCH, SQUARE_LENGTH, WIDTH)
    weights, scores = _scores(x, x).op("Softmax"), _scores(x, x)
    yield graph.case(_mix(weights, x), weights, _attend(scores, x), scores)

    graph = Graph("weights_are_used_twice")
    x = graph.input(BATCH, SQUARE_LENGTH, WIDTH)
    weights = _scores(x, x).op("Softmax")
    yield graph.case(_mix(weights, x) - _mix(weights, x))

    graph = Graph("mask_in_another_place")
    x = graph.input(BATCH, SQUARE_LENGTH, WIDTH)
    mask = _padding_mask(graph, SQUARE_LENGTH, -2.0)
    yield graph.case(
        _attend((_scores(x, x) + mask) * 0.5, x),
        _attend(_scores(x, x) - mask, x),
        _attend(_scores(x, x) * mask, x),
        _attend(_scores(x, x) * graph.normal(HEADS, 1, 1), x),
    )

    graph = Graph("other_transposes")
    x = graph.input(BATCH, HEAD_SIZE, WIDTH)
    weights = _scores(x, x).op("Softmax")
    yield graph.case(
        _attend(_project(x, HEADS_FIRST) @ _project(x, HEADS_FIRST), x),
        _attend(_project(x, KEYS_TRANSPOSED) @ _project(x, KEYS_TRANSPOSED), x),
        _project(x, HEADS_FIRST) @ _scores(x, x).op("Softmax"),
        (weights @ _project(x, HEADS_FIRST)).op("Transpose", perm=[0, 3, 1, 2]),
    )

    graph = Graph("mask_adds_heads")
    query, key = graph.input(BATCH, 1, 5, HEAD_SIZE), graph.input(BATCH, 1, HEAD_SIZE, 9)
    weights = (query @ key + graph.normal(HEADS, 5, 9)).op("Softmax")
    yield graph.case(weights @ graph.input(BATCH, 1, 9, HEAD_SIZE))


def cases() -> Iterator[Case]:
    yield from _forms()
    yield from _as_exporters_write_it()
    yield from _near_misses()
