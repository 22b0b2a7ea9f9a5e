"""ONNX's attention operators, at the dynamic shapes that its node tests lack."""

from collections.abc import Iterator

import numpy as np

from case import ROUNDING, Case, Tolerance
from graph_builder import BATCH, Dynamic, Graph

LENGTH = Dynamic("length", 5, 1)
PAST = Dynamic("past", 3, 0)
TOTAL = Dynamic("total", LENGTH.size + PAST.size, LENGTH.resized + PAST.resized)
FLOAT16_ROUNDING = Tolerance(of_largest=2e-3)


def _attention() -> Iterator[Case]:
    graph = Graph("self_attention", opset=23)
    inputs = [graph.input(BATCH, LENGTH, 21) for _ in range(3)]
    yield graph.case(graph.op("Attention", *inputs, q_num_heads=3, kv_num_heads=3, is_causal=1))

    graph = Graph("grouped_decoder_step", opset=23)
    inputs = [graph.input(BATCH, LENGTH, width) for width in (6 * 4, 2 * 4, 2 * 5)]
    mask = graph.input(BATCH, 6, LENGTH, TOTAL)
    past = [graph.input(BATCH, 2, PAST, width) for width in (4, 5)]
    outputs = graph.op_with_outputs(
        3, "Attention", *inputs, mask, *past, q_num_heads=6, kv_num_heads=2, is_causal=1
    )
    yield graph.case(*outputs)

    graph = Graph("heads_known_only_when_run", opset=23)
    heads, key_heads = Dynamic("heads", 6, 2), Dynamic("key_heads", 3, 2)
    features = Dynamic("features", 4, 7)
    inputs = [graph.input(2, each, 5, features) for each in (heads, key_heads, key_heads)]
    mask = graph.input(2, Dynamic("mask_heads", 1, 2), 5, 5)
    yield graph.case(graph.op("Attention", *inputs, mask))

    graph = Graph("query_that_sees_no_key", opset=23)
    inputs = [graph.input(1, 2, 4, 3) for _ in range(3)]
    left_padding = graph.input_of(np.tile(np.array([False, False, True, True]), (4, 1)))
    yield graph.case(graph.op("Attention", *inputs, left_padding, is_causal=1))

    graph = Graph("attention_without_tokens", opset=23)
    inputs = [graph.input(2, length, 6) for length in (0, 4, 4)]
    y = graph.op("Attention", *inputs, q_num_heads=3, kv_num_heads=3, is_causal=1)
    yield graph.case_expecting({y: np.zeros((2, 0, 6), np.float32)}, ROUNDING)


def _windows() -> Iterator[Case]:
    """Long enough for several blocks of keys."""
    graph = Graph("windows_and_counts_of_keys", opset=25)
    queries, keys, counts = 70, 300, np.array([300, 141])
    inputs = [graph.input(2, 2, length, 8) for length in (queries, keys, keys)]
    key = np.arange(keys)
    valid = key < counts.reshape(2, 1, 1, 1)
    # The queries are the last of each sample's valid keys.
    distance = key - (np.arange(queries)[:, np.newaxis] + counts.reshape(2, 1, 1, 1) - queries)
    expected = {}
    for attributes, allowed in (
        ({"is_causal": 1}, distance <= 0),
        ({"is_causal": 1, "left_window_size": 20}, (distance <= 0) & (distance >= -20)),
        ({"left_window_size": 0, "right_window_size": 3}, (distance <= 3) & (distance >= 0)),
    ):
        y = graph.op("Attention", *inputs, None, None, None, graph.input_of(counts), **attributes)
        query, key_data, value = (graph.sample_of(each).astype(float) for each in inputs)
        weights = np.exp(query @ key_data.swapaxes(2, 3) / np.sqrt(8)) * (allowed & valid)
        expected[y] = (weights / weights.sum(-1, keepdims=True) @ value).astype(np.float32)
    yield graph.case_expecting(expected, ROUNDING)


def _rotary_and_norms() -> Iterator[Case]:
    graph = Graph("rotary_embedding", opset=23)
    tables = (graph.normal(11, 3), graph.normal(11, 3))
    positions = graph.input(BATCH, LENGTH, dtype=np.int64, between=(0, 10))
    part = graph.input(BATCH, LENGTH, 16).op(
        "RotaryEmbedding", *tables, positions, num_heads=2, rotary_embedding_dim=6, interleaved=1
    )
    yield graph.case(
        part, graph.input(BATCH, 2, LENGTH, 6).op("RotaryEmbedding", *tables, positions)
    )

    graph = Graph("rms_normalization", opset=23)
    yield graph.case(graph.input(BATCH, LENGTH, 37).op("RMSNormalization", graph.normal(37)))

    graph = Graph("rms_whose_squares_overflow_float16", opset=23)
    x = graph.input_of((graph.normal(3, 37) * 1000).astype(np.float16))
    y = x.op("RMSNormalization", graph.normal(37).astype(np.float16))
    yield graph.case(y, tolerance=FLOAT16_ROUNDING)


def _states() -> Iterator[Case]:
    graph = Graph("states_pass_through_an_empty_step", opset=27)
    memory, recent = graph.normal(2, 3, 4, 5), graph.normal(2, 3, 2)
    inputs = [graph.input(2, 0, 3 * width) for width in (4, 4, 5)]
    _, next_memory = graph.op_with_outputs(
        2, "LinearAttention", *inputs, memory, q_num_heads=3, kv_num_heads=3, update_rule="linear"
    )
    _, next_recent = graph.op_with_outputs(
        2, "CausalConvWithState", graph.input(2, 3, 0), graph.normal(3, 1, 3), None, recent
    )
    yield graph.case_expecting({next_memory: memory, next_recent: recent}, ROUNDING)


def cases() -> Iterator[Case]:
    yield from _attention()
    yield from _windows()
    yield from _rotary_and_norms()
    yield from _states()
