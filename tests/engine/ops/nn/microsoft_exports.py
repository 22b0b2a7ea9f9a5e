"""More of what onnxruntime's tools write. Where it has no kernel for a CPU, twins stand in."""

from collections.abc import Iterator

import numpy as np

from case import Case
from graph_builder import BATCH, Graph, Value


def _diffusion() -> Case:
    graph = Graph("diffusion", opset=21)
    x, skip = graph.input(BATCH, 4, 5, 6), graph.input(BATCH, 6)
    gamma, beta, bias = graph.normal(6), graph.normal(6), graph.normal(6)
    kernel = graph.normal(2, 3, 3, 6)

    def first(images: Value) -> Value:
        return images.op("Transpose", perm=[0, 3, 1, 2])

    def last(images: Value) -> Value:
        return images.op("Transpose", perm=[0, 2, 3, 1])

    def normalized(images: Value) -> Value:
        return last(first(images).op("GroupNormalization", gamma, beta, num_groups=3))

    total = x + skip.op("Unsqueeze", [1, 2]) + bias
    skipped = graph.op_with_outputs(
        2,
        "SkipGroupNorm",
        x,
        gamma,
        beta,
        skip,
        bias,
        domain="com.microsoft",
        groups=3,
        activation=0,
    )
    left, right = graph.op_with_outputs(2, "Split", x + bias, axis=-1, num_outputs=2)
    twins = {
        graph.microsoft("GroupNorm", x, gamma, beta, groups=3, activation=1): normalized(x)
        * normalized(x).op("Sigmoid"),
        skipped[0]: normalized(total),
        skipped[1]: total,
        graph.microsoft("BiasAdd", x, bias, x): x + bias + x,
        graph.microsoft("BiasSplitGelu", x, bias): left * right.op("Gelu"),
        graph.microsoft("NhwcConv", x, kernel, pads=[1, 0, 1, 0]): last(
            first(x).op("Conv", kernel.transpose(0, 3, 1, 2), pads=[1, 0, 1, 0])
        ),
    }
    return graph.case_matching(twins)


def _attention() -> Iterator[Case]:
    graph = Graph("packed_attention")
    packed = graph.input(BATCH, 5, 2, 3, 4)
    q, k, v = (packed.op("Gather", np.array(i), axis=3).op("Reshape", [0, 0, 8]) for i in range(3))
    twin = graph.microsoft("MultiHeadAttention", q, k, v, num_heads=2)
    forms = ([packed], [q, packed.op("Slice", [1], [3], [3])])
    yield graph.case_matching(
        {graph.microsoft("MultiHeadAttention", *inputs, num_heads=2): twin for inputs in forms}
    )

    graph = Graph("attention_scores")
    q, k, v = graph.input(2, 3, 8), graph.input(2, 5, 8), graph.input(2, 5, 8)
    operands = (q, k, v, None, None, graph.input(2, 2, 3, 5))
    outputs = graph.op_with_outputs(
        4, "MultiHeadAttention", *operands, domain="com.microsoft", num_heads=2
    )
    yield graph.case(*map(graph.declared, outputs))


def _quantized_embedding() -> Case:
    graph = Graph("quantized_embedding")
    ids = [graph.input(BATCH, 5, dtype=np.int32, between=(0, last)) for last in (9, 1)]
    mask = graph.input_of(np.tri(3, 5, 2, np.int32), is_batch=True)
    codes = [graph.integers(np.uint8, *shape) for shape in ((10, 8), (6, 8), (2, 8), (8,), (8,))]
    scales = [graph.positive() / 100 for _ in codes]
    zero_points = [graph.integers(np.uint8) for _ in codes]
    operands = (*ids, *codes, mask, *(np.array(each, np.float32) for each in scales), *zero_points)
    return graph.case(
        *graph.op_with_outputs(2, "QEmbedLayerNormalization", *operands, domain="com.microsoft")
    )


def _delta_nets() -> Case:
    graph = Graph("gated_delta_nets")
    state, rates = graph.input(2, 4, 3, 8), graph.normal(4)
    apart = [graph.input(2, 5, heads, size) for heads, size in ((2, 8), (2, 8), (4, 3))]
    outputs = []
    for inputs, decay, bias, gate in (
        (apart, graph.input(2, 5, 4), graph.normal(4), "softplus"),
        ([graph.input(10, 44), None, None], graph.input(10, 4, 8), graph.normal(4, 8), "sigmoid"),
    ):
        beta = graph.input(*graph.sample_of(decay).shape[: 3 if inputs is apart else 2])
        outputs += graph.op_with_outputs(
            2,
            "GatedDeltaNet",
            *inputs,
            None,
            decay,
            beta,
            state,
            rates,
            bias,
            domain="com.microsoft",
            gate_activation=gate,
            beta_activation="sigmoid",
            qk_l2_norm=1,
        )
    return graph.case(*outputs)


def cases() -> Iterator[Case]:
    yield _diffusion()
    yield _quantized_embedding()
    yield _delta_nets()
    yield from _attention()

    graph = Graph("older_names")
    x = graph.input(2, 2, 4, 4)
    yield graph.case(
        graph.microsoft("Inverse", x + 3 * np.eye(4, dtype=np.float32)[::-1]),
        graph.microsoft("UnfoldTensor", x, dim=2, size=2, step=2),
        graph.microsoft("Trilu", x, np.array(1), upper=0),
        graph.microsoft("GridSample", x, graph.normal(2, 3, 3, 2), mode="bilinear"),
        graph.microsoft("ExpandDims", x, np.array(-1, np.int32)),
        graph.microsoft("GatherND", x, np.array([[1, 0], [0, 1]])),
        graph.microsoft("TransposeMatMul", x, x, transA=1, alpha=0.5),
        graph.microsoft("Range", graph.input_of(np.array(2)), np.array(7)),
    )
