"""The operators that onnxruntime's builder writes for today's language models."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from case import Array, Case, Tolerance
from graph_builder import BATCH, Dynamic, Graph, Operand, Value

LENGTH = Dynamic("length", 5, 1)


def _outputs(
    graph: Graph, count: int, op: str, *operands: Operand, **attributes: Any
) -> list[Value]:
    return graph.op_with_outputs(count, op, *operands, domain="com.microsoft", **attributes)


def _linear_attention() -> Iterator[Case]:
    depth = 6
    # Heads of queries, keys and values, and a state's width.
    for queries, keys, heads, width in (2, 2, 2, 7), (4, 2, 2, 70), (2, 2, 4, 32), (4, 1, 4, 16):
        graph = Graph(f"linear_attention_{queries}_{keys}_{heads}")
        query, key, value = (
            graph.input(BATCH, LENGTH, features)
            for features in (queries * depth, keys * depth, heads * width)
        )
        inputs = (query, key * 0.3, value, graph.input(BATCH, heads, depth, width))
        by_head, by_row = (
            graph.input(BATCH, LENGTH, count).op("Abs") * -0.5 for count in (heads, heads * depth)
        )
        betas = [graph.input(BATCH, LENGTH, count).op("Sigmoid") for count in (heads, 1)]
        forms: list[tuple[str, Operand, Operand]] = [
            ("linear", None, None),
            ("gated", by_row, None),
            ("delta", None, betas[1]),
            ("gated_delta", by_head, betas[0]),
        ]
        counts = {"q_num_heads": queries, "kv_num_heads": heads}
        yield graph.case(
            *itertools.chain.from_iterable(
                _outputs(graph, 2, "LinearAttention", *inputs, *gates, update_rule=rule, **counts)
                for rule, *gates in forms
            )
        )


def _causal_convolutions() -> Iterator[Case]:
    graph = Graph("causal_conv_with_state")
    x, kernel, bias = graph.input(BATCH, 19, LENGTH), graph.normal(19, 1, 4), graph.normal(19)

    def convolve(*operands: Operand, **attributes: Any) -> list[Value]:
        return _outputs(graph, 2, "CausalConvWithState", *operands, **attributes)

    turned = (graph.input(BATCH, LENGTH, 19), kernel, bias, graph.input(BATCH, 3, 19))
    yield graph.case(
        *convolve(x, kernel, bias, graph.input(BATCH, 19, 3), activation="silu"),
        *convolve(x, kernel),
        *convolve(x, kernel, None, graph.input(BATCH, 19, 6), dilation=2),
        *convolve(*turned, channels_last=1),
    )


def _gates() -> Iterator[Case]:
    graph = Graph("decoder_gates")
    x, y, gate = (graph.input(BATCH, LENGTH, width) for width in (24, 24, 1))
    yield graph.case(
        graph.microsoft("GatedAdd", x, y, gate),
        graph.microsoft("GatedRMSNorm", x, graph.normal(8), y),
        graph.microsoft("GatedRMSNorm", x, graph.normal(24), y, activation="sigmoid", epsilon=0.1),
        *_outputs(graph, 2, "LinearAttentionGate", x, graph.normal(24), graph.normal(24), y),
    )

    graph = Graph("multimodal_rotary_embedding")
    x = graph.input(2, 5, 3 * 20)
    inputs = (x, graph.input(3, 2, 5, between=(0, 8), dtype=np.int64))
    tables = (graph.normal(9, 8), graph.normal(9, 8))
    sizes = {"num_heads": 3, "rotary_embedding_dim": 16, "mrope_section": [3, 3, 2]}
    yield graph.case(
        *(
            graph.microsoft("MRotaryEmbedding", *inputs, *tables, mrope_layout=layout, **sizes)
            for layout in (0, 1)
        )
    )


EXPERTS, FEATURES, INNER = 5, 64, 32
SWIGLU = {"activation_type": "swiglu", "swiglu_fusion": 1}


def _float_experts() -> Iterator[Case]:
    graph = Graph("experts")
    x, scores = graph.input(BATCH, FEATURES), graph.input(BATCH, EXPERTS)

    def mix(parts: int, has_bias: bool, **attributes: Any) -> Value:
        first, second = (
            [graph.normal(EXPERTS, columns, depth) / 8, graph.normal(EXPERTS, columns)]
            for columns, depth in ((parts * INNER, FEATURES), (FEATURES, INNER))
        )
        operands = first + second if has_bias else [first[0], None, second[0]]
        return graph.microsoft("MoE", x, scores, *operands, **attributes)

    yield graph.case(
        *(mix(1, True, k=2, activation_type=name) for name in ("relu", "gelu", "silu", "identity")),
        mix(2, False, k=1, **SWIGLU),
        mix(2, True, k=EXPERTS, normalize_routing_weights=1, **SWIGLU),
        mix(2, True, k=3, activation_alpha=1.7, activation_beta=1.0, swiglu_limit=0.9, **SWIGLU),
    )


def _packed(fields: Array, bits: int) -> Array:
    shifts = np.arange(0, 8, bits)
    return np.asarray((fields.reshape(*fields.shape[:-1], -1, len(shifts)) << shifts).sum(-1), "u1")


def _quantized_experts() -> Iterator[Case]:
    """The twin has float weights, since onnxruntime rounds the inputs of 8-bit experts."""
    for bits, block in itertools.product((2, 4, 8), (0, 16)):
        graph = Graph(f"experts_of_{bits}_bits_in_blocks_of_{block}")
        x, scores = graph.input(2, 9, FEATURES), graph.input(18, EXPERTS)
        twins = {}
        for has_zero_points in (False, True) if bits > 2 else (False,):
            stored: list[Operand] = []
            floats: list[Operand] = []
            zero_points: list[Operand] = []
            for columns, depth in (2 * INNER, FEATURES), (FEATURES, INNER):
                shape = (EXPERTS, columns, depth // block) if block else (EXPERTS, columns)
                fields = graph.random.integers(0, 2**bits, (EXPERTS, columns, depth))
                scales, bias = graph.positive(*shape) / 2**bits / 4, graph.normal(EXPERTS, columns)
                zeros = np.full(shape, 2 ** (bits - 1))
                if has_zero_points:
                    zeros = graph.random.integers(0, 2**bits, shape)
                    zero_points.append(_packed(zeros, bits))
                scale, zero = (
                    each.reshape(EXPERTS, columns, -1).repeat(block or depth, -1)
                    for each in (scales, zeros)
                )
                stored += [_packed(fields, bits), scales, bias]
                floats += [((fields - zero) * scale).astype(np.float32), bias]
            form: dict[str, Any] = {"k": 2, "normalize_routing_weights": 1, **SWIGLU}
            sizes = {"expert_weight_bits": bits} | ({"block_size": block} if block else {})
            operands = (*stored, None, None, None, *zero_points)
            quantized = graph.microsoft("QMoE", x, scores, *operands, **form, **sizes)
            twins[quantized] = graph.microsoft("MoE", x, scores, *floats, **form)
        yield graph.case_matching(twins)


def _rare_weights() -> Iterator[Case]:
    graph = Graph("matmul_with_levels")
    x = graph.input(BATCH, LENGTH, 40)
    operands = (x, graph.integers(np.uint8, 40 * 7 // 2), graph.positive(9))
    sizes = {"K": 40, "N": 7, "block_size": 32}
    yield graph.case(
        *(graph.microsoft("MatMulBnb4", *operands, quant_type=kind, **sizes) for kind in (0, 1))
    )

    # With g_idx, onnxruntime passes over packed zero points, so the twin has them as floats.
    graph = Graph("matmul_with_scattered_blocks")
    x, fields = graph.input(BATCH, 96), graph.integers(np.uint8, 37, 6, 8)
    scales, zeros = graph.positive(37, 6) / 16, graph.random.integers(0, 16, (37, 6))
    twins = {}
    for groups in graph.random.permutation(96) // 16, graph.random.integers(0, 6, 96):
        packed, floats = (
            graph.microsoft(
                "MatMulNBits",
                *(x, fields, scales, points, groups.astype(np.int32)),
                **{"K": 96, "N": 37, "block_size": 16},
            )
            for points in (_packed(zeros, 4), zeros.astype(np.float32))
        )
        twins[packed] = floats
    yield graph.case_matching(twins)


def _group_query(graph: Graph, *operands: Operand, **attributes: Any) -> list[Value]:
    attributes |= {"num_heads": 4, "kv_num_heads": 2}
    return _outputs(graph, 3, "GroupQueryAttention", *operands, **attributes)


def _lengths(graph: Graph, *totals: int) -> tuple[Value, Value]:
    last_keys, total = np.array(totals, np.int32) - 1, np.array(max(totals), np.int32)
    return graph.input_of(last_keys), graph.input_of(total)


def _caches() -> Iterator[Case]:
    for name, tokens, past, total in (
        ("filling", 3, 2, 5),
        ("full", 1, 8, 30),
        ("overrun", 11, 0, 11),
    ):
        graph = Graph(f"group_query_{name}_window")
        inputs = [graph.input(1, tokens, heads * 16) for heads in (4, 2, 2)]
        is_held = (np.arange(8) < past).astype(np.float32)[:, None]
        caches = [graph.input_of(graph.normal(1, 2, 8, 16) * is_held) for _ in range(2)]
        operands = (*inputs, *caches, *_lengths(graph, total))
        yield graph.case(
            _group_query(graph, *operands, local_window_size=8, sliding_window_cache=1)[0]
        )

    # Runs of the sum, blocks of queries and panels of keys all end inside these.
    for tokens, past in (1, 300), (70, 131):
        graph = Graph(f"group_query_{tokens}_after_{past}")
        inputs = [graph.input(1, tokens, heads * 24) for heads in (4, 2, 2)]
        caches = [graph.input(1, 2, past, 24) for _ in range(2)]
        operands = (*inputs, *caches, *_lengths(graph, past + tokens))
        yield graph.case(
            *_group_query(graph, *operands),
            _group_query(graph, *operands, local_window_size=140)[0],
        )

    graph = Graph("group_query_in_float16")
    inputs = [graph.input(2, 1, heads * 16, dtype=np.float16) for heads in (4, 2, 2)]
    caches = [graph.input(2, 2, 37, 16, dtype=np.float16) for _ in range(2)]
    outputs = _group_query(graph, *inputs, *caches, *_lengths(graph, 38, 38))
    yield graph.case(*outputs, tolerance=Tolerance(of_largest=2**-10))


def cases() -> Iterator[Case]:
    yield from _linear_attention()
    yield from _causal_convolutions()
    yield from _gates()
    yield from _float_experts()
    yield from _quantized_experts()
    yield from _rare_weights()
    yield from _caches()
