"""The operators that onnxruntime's optimiser leaves in a file."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from case import Array, Case, Tolerance
from graph_builder import BATCH, Dynamic, Graph, Operand, Value

HEADS = 4
KEY_HEADS = 2
HEAD_SIZE = 16
WIDTH = HEADS * HEAD_SIZE
LENGTH = Dynamic("length", 5, 1)
PAST = Dynamic("past", 3, 6)
TOTAL = Dynamic("total", LENGTH.size + PAST.size, LENGTH.resized + PAST.resized)
# Adding the mask's -10000 leaves a score about this precise.
AFTER_A_MASK = Tolerance(of_largest=1e-3)


def _outputs(
    graph: Graph, count: int, op: str, *operands: Operand, **attributes: Any
) -> list[Value]:
    return graph.op_with_outputs(count, op, *operands, domain="com.microsoft", **attributes)


def _int32(*numbers: Any) -> Array:
    return np.array(numbers, np.int32)


def _activations_and_products() -> Iterator[Case]:
    graph = Graph("gelu_family")
    x, bias = graph.input(BATCH, LENGTH, 19), graph.normal(19)
    yield graph.case(
        *(graph.microsoft(op, x) for op in ("Gelu", "FastGelu", "QuickGelu")),
        *(graph.microsoft(op, x, bias) for op in ("BiasGelu", "FastGelu")),
        graph.microsoft("QuickGelu", x, alpha=0.7),
    )

    graph = Graph("fused_matmul")
    a, b = graph.input(3, 3, 3, 3), graph.input(3, 3, 3, 3)
    flags = ("transA", "transB", "transBatchA", "transBatchB")
    yield graph.case(
        graph.microsoft("FusedMatMul", graph.input(5), graph.normal(7, 5), transA=1, transB=1),
        *(
            graph.microsoft("FusedMatMul", a, b, alpha=0.3, **dict(zip(flags, values, strict=True)))
            for values in itertools.product((0, 1), repeat=4)
        ),
    )

    graph = Graph("fused_gemm")
    operands = (graph.input(BATCH, 7), graph.normal(9, 7), graph.normal(9))
    activations: dict[str, dict[str, float]] = {
        "Relu": {},
        "Tanh": {},
        "LeakyRelu": {"activation_alpha": 0.3},
        "HardSigmoid": {"activation_alpha": 0.3, "activation_beta": 0.4},
        "Selu": {"activation_alpha": 1.5, "activation_gamma": 1.2},
    }
    yield graph.case(
        *(
            graph.microsoft(
                "FusedGemm", *operands, transB=1, alpha=0.5, activation=name, **parameters
            )
            for name, parameters in activations.items()
        )
    )

    graph = Graph("fused_conv")
    operands = (graph.input(BATCH, 4, 6, 5), graph.normal(6, 2, 3, 3) / 4, graph.normal(6))
    residual = graph.input(BATCH, 6, 6, 5)
    window: dict[str, Any] = {"group": 2, "pads": [1] * 4}
    with_parameters = {"LeakyRelu": [0.3], "Clip": [-0.5, 1.0], "HardSigmoid": [0.3, 0.4]}
    yield graph.case(
        graph.microsoft("FusedConv", *operands, **window),
        graph.microsoft("FusedConv", *operands, residual, activation="Relu", **window),
        *(
            graph.microsoft(
                "FusedConv", *operands, activation=name, activation_params=given, **window
            )
            for name, given in with_parameters.items()
        ),
    )


def _normalizations() -> Iterator[Case]:
    graph = Graph("skip_normalizations")
    x, skip = graph.input(BATCH, LENGTH, 19), graph.input(BATCH, LENGTH, 19)
    scale, shift, bias = (graph.normal(19) for _ in range(3))
    yield graph.case(
        graph.microsoft("SkipLayerNormalization", x, skip, scale),
        *_outputs(graph, 4, "SkipLayerNormalization", x, skip, scale, shift, bias, epsilon=0.1),
        graph.microsoft("SkipSimplifiedLayerNormalization", x, skip, scale),
        *_outputs(graph, 4, "SkipSimplifiedLayerNormalization", x, skip, scale, bias, epsilon=0.1),
    )

    graph = Graph("normalizations_in_the_default_domain", opset=11)
    x = graph.input(BATCH, 3, 19)
    yield graph.case(
        x.op("LayerNormalization", graph.normal(19), graph.normal(19)),
        x.op("SimplifiedLayerNormalization", graph.normal(19)),
        *graph.op_with_outputs(2, "SimplifiedLayerNormalization", x, graph.normal(3, 19), axis=1),
    )

    graph = Graph("embed_layer_normalization")
    words, segments, positions = (
        graph.input(3, 4, dtype=np.int32, between=(0, most)) for most in (10, 1, 7)
    )
    mask = graph.input_of(_int32([1, 1, 1, 1], [1, 1, 0, 0], [1, 0, 0, 0]))
    tables = (graph.normal(11, 19), graph.normal(8, 19))
    norm = (graph.normal(19), graph.normal(19))
    everything = (words, segments, *tables, graph.normal(2, 19), *norm, mask, positions)
    yield graph.case(
        *_outputs(graph, 2, "EmbedLayerNormalization", words, None, *tables, None, *norm),
        *_outputs(graph, 3, "EmbedLayerNormalization", *everything, epsilon=0.1),
    )


def _projected_attention() -> Iterator[Case]:
    graph = Graph("attention_of_an_encoder")
    x = graph.input(BATCH, LENGTH, 9)
    mask = graph.input(BATCH, LENGTH, dtype=np.int32, between=(0, 1))
    projection = (graph.weights(9, 3 * WIDTH), graph.normal(3 * WIDTH))
    y = graph.microsoft("Attention", x, *projection, mask, num_heads=HEADS)
    yield graph.case(y, tolerance=AFTER_A_MASK)

    graph = Graph("attention_masks")
    x = graph.input(2, 5, 9)
    projection = (graph.weights(9, 28), graph.normal(28))
    square = graph.random.integers(0, 2, (2, 5, 5), np.int32) | np.eye(5, dtype=np.int32)
    attributes: dict[str, Any] = {"num_heads": HEADS, "qkv_hidden_sizes": [8, 8, 12], "scale": 0.4}
    yield graph.case(
        *(
            graph.microsoft(
                "Attention", x, *projection, graph.input_of(each), **attributes, **penalty
            )
            for each in (_int32(5, 2), _int32(5, 4, 2, 1), square)
            for penalty in ({}, {"mask_filter_value": -2.0})
        )
    )

    graph = Graph("attention_of_a_decoder")
    x = graph.input(2, LENGTH, 9)
    projection = (graph.weights(9, 3 * WIDTH), graph.normal(3 * WIDTH))
    past, bias = graph.input(2, 2, HEADS, PAST, HEAD_SIZE), graph.input(1, HEADS, LENGTH, LENGTH)
    yield graph.case(
        *_outputs(
            graph, 2, "Attention", x, *projection, None, past, num_heads=HEADS, unidirectional=1
        ),
        graph.microsoft("Attention", x, *projection, None, None, bias, num_heads=HEADS),
    )


def _multi_head_attention() -> Iterator[Case]:
    graph = Graph("multi_head_across_two_lengths")
    inputs = [graph.input(2, *shape) for shape in ((LENGTH, 8), (4, 8), (4, 12))]
    bias = graph.normal(28)
    masks = (_int32(4, 2), _int32([1, 0, 1, 1], [0, 1, 0, 0]), _int32(3, 1, 0, 5, 10, 0, 4, 8))
    cached = [graph.input(2, HEADS, PAST, 2) for _ in range(2)]
    yield graph.case(
        *(
            graph.microsoft(
                "MultiHeadAttention", *inputs, bias, graph.input_of(mask), num_heads=HEADS
            )
            for mask in masks
        ),
        graph.microsoft("MultiHeadAttention", *inputs, num_heads=HEADS, unidirectional=1),
        graph.microsoft(
            "MultiHeadAttention", inputs[0], *cached, graph.normal(24), num_heads=HEADS
        ),
    )

    graph = Graph("multi_head_with_a_past")
    inputs = [graph.input(BATCH, LENGTH, WIDTH) for _ in range(3)]
    score_bias = graph.input(BATCH, 1, LENGTH, TOTAL)
    past = [graph.input(BATCH, HEADS, PAST, HEAD_SIZE) for _ in range(2)]
    operands = (*inputs, graph.normal(3 * WIDTH), None, score_bias, *past)
    yield graph.case(
        *_outputs(graph, 3, "MultiHeadAttention", *operands, num_heads=HEADS, unidirectional=1)
    )


def _rotary_embedding() -> Iterator[Case]:
    graph = Graph("rotary_embedding")
    tables = (graph.normal(11, 4), graph.normal(11, 4))
    x, by_head = graph.input(2, LENGTH, 24), graph.input(2, 3, LENGTH, 8)
    positions = graph.input(2, LENGTH, dtype=np.int64, between=(0, 10))
    first = graph.input(1, dtype=np.int64, between=(1, 6))
    yield graph.case(
        graph.microsoft("RotaryEmbedding", x, positions, *tables),
        graph.microsoft("RotaryEmbedding", x, first, *tables, num_heads=2, rotary_embedding_dim=8),
        graph.microsoft("RotaryEmbedding", by_head, first, *tables, interleaved=1),
    )


def _group_query_step(name: str, length: int, room: int, counts: list[int]) -> Case:
    """One step in each form. The past cache is `room` long, and ends up with `counts` keys."""
    graph = Graph(f"group_query_{name}")
    batch, total = len(counts), max(counts)
    widths = [heads * HEAD_SIZE for heads in (HEADS, KEY_HEADS, KEY_HEADS)]
    apart = [graph.input(batch, length, width) for width in widths]
    packed = (graph.input(batch, length, sum(widths)), None, None)
    is_held = np.arange(room) < np.array(counts)[:, None] - length
    held = is_held[:, None, :, None].astype(np.float32)
    past = [
        graph.input_of(graph.normal(batch, KEY_HEADS, room, HEAD_SIZE) * held) for _ in range(2)
    ]
    lengths = (graph.input_of(_int32(*counts) - 1), graph.input_of(np.array(total, np.int32)))
    tables = (graph.normal(16, HEAD_SIZE // 2), graph.normal(16, HEAD_SIZE // 2))
    positions = graph.input_of(graph.random.integers(0, 16, (batch, length)))
    bias, sinks = graph.input(batch, HEADS, length, total), graph.normal(HEADS)

    def step(inputs: Any, *extras: Operand, **attributes: Any) -> list[Value]:
        attributes |= {"num_heads": HEADS, "kv_num_heads": KEY_HEADS}
        operands = (*inputs, *past, *lengths, *extras)
        return _outputs(graph, 3, "GroupQueryAttention", *operands, **attributes)

    return graph.case(
        *step(apart),
        *step(packed, *tables, do_rotary=1, scale=0.1),
        step(apart, *tables, positions, do_rotary=1, rotary_interleaved=1)[0],
        step(apart, None, None, None, bias, softcap=1.5)[0],
        step(apart, None, None, None, None, sinks)[0],
        step(apart, smooth_softmax=1)[0],
        # With no softcap, onnxruntime takes a second path, which gives padding tokens other values.
        step(apart, local_window_size=2, softcap=9.0 if min(counts) < length else 0.0)[0],
        step(apart, causal=0)[0],
    )


def _group_query_attention() -> Iterator[Case]:
    yield _group_query_step("prompt", length=5, room=0, counts=[5, 5])
    yield _group_query_step("padded_prompt", length=5, room=0, counts=[3, 5])
    yield _group_query_step("later_prompt", length=3, room=4, counts=[7])
    yield _group_query_step("uneven_token", length=1, room=6, counts=[4, 7])
    yield _group_query_step("token_in_a_roomy_cache", length=1, room=9, counts=[6, 3])

    graph = Graph("group_query_decoder")
    inputs = [graph.input(1, LENGTH, heads * HEAD_SIZE) for heads in (HEADS, KEY_HEADS, KEY_HEADS)]
    past = [graph.input(1, KEY_HEADS, PAST, HEAD_SIZE) for _ in range(2)]
    mask = graph.input(1, TOTAL, dtype=np.int32, between=(1, 1))
    last_keys = mask.op("ReduceSum", [1]) - _int32(1)
    total = mask.op("Shape").op("Gather", 1).op("CastLike", mask)
    operands = (*inputs, *past, last_keys, total)
    yield graph.case(
        *_outputs(
            graph, 3, "GroupQueryAttention", *operands, num_heads=HEADS, kv_num_heads=KEY_HEADS
        )
    )


def cases() -> Iterator[Case]:
    yield from _activations_and_products()
    yield from _normalizations()
    yield from _projected_attention()
    yield from _multi_head_attention()
    yield from _rotary_embedding()
    yield from _group_query_attention()
