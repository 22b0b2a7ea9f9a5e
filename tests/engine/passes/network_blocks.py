"""Convolutions with their neighbours, where folding, fusing and layout can go wrong."""

from collections.abc import Iterator

from case import Case
from graph_builder import BATCH, Dynamic, Graph
from layers import batch_norm, clip, conv, dense, mean, reshape, silu, size_of, squeeze_excite

HEIGHT = Dynamic("height", 7, 4)
WIDTH = Dynamic("width", 5, 9)


def _whole_blocks() -> Iterator[Case]:
    graph = Graph("resnet")
    x = batch_norm(conv(graph.input(BATCH, 3, 25, 29), 3, 32, [7, 7], strides=[2, 2]), 32)
    x = x.op("Relu").op("MaxPool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    x = (batch_norm(conv(x, 32, 32, [3, 3], bias=False), 32) + x).op("Relu")
    shortcut = batch_norm(conv(x, 32, 19, [1, 1], strides=[2, 2]), 19)
    x = (conv(x, 32, 19, [3, 3], strides=[2, 2]) + shortcut).op("Relu")
    features = x.op("GlobalAveragePool").op("Flatten")
    yield graph.case(features.op("Gemm", graph.normal(11, 19), graph.normal(11), transB=1))

    graph = Graph("inverted_residual")
    x = graph.input(BATCH, 9, HEIGHT, WIDTH)
    y = clip(batch_norm(conv(x, 9, 37, [1, 1]), 37), 0.0, 6.0)
    y = clip(batch_norm(conv(y, 37, 37, [3, 3], group=37), 37), 0.0, 6.0)
    yield graph.case(x + batch_norm(conv(y, 37, 9, [1, 1]), 9))

    for gate in ("Sigmoid", "HardSigmoid"):
        graph = Graph(f"squeeze_excite_{gate.lower()}")
        x = silu(conv(graph.input(BATCH, 21, HEIGHT, WIDTH), 21, 21, [5, 5], group=21))
        yield graph.case(conv(squeeze_excite(x, 21, gate), 21, 9, [1, 1]))

    graph = Graph("convnext")
    x = graph.input(BATCH, 9, HEIGHT, WIDTH)
    y = conv(x, 9, 9, [7, 7], group=9).op("Transpose", perm=[0, 2, 3, 1])
    y = dense(y.op("LayerNormalization", graph.normal(9), graph.normal(9)), 9, 21).op("Gelu")
    yield graph.case(x + (dense(y, 21, 9) * graph.normal(9)).op("Transpose", perm=[0, 3, 1, 2]))

    graph = Graph("channel_shuffle")
    x = conv(graph.input(BATCH, 5, 3, 7), 5, 12, [1, 1])
    kept, changed = graph.op_with_outputs(2, "Split", x, axis=1, num_outputs=2)
    x = kept.op("Concat", conv(changed, 6, 6, [3, 3], group=6), axis=1)
    x = x.op("Reshape", [0, 2, 6, 3, 7]).op("Transpose", perm=[0, 2, 1, 3, 4])
    yield graph.case(conv(x.op("Reshape", [0, 12, 3, 7]), 12, 5, [1, 1]))


def _folding() -> Iterator[Case]:
    # Every axis has the same size, so that a vector along the wrong one would still fit.
    graph = Graph("scales_and_shifts_after_conv")
    x = graph.input(BATCH, 7, 7, 7)
    shapes = [(), (1,), (7, 1, 1), (1, 7, 1, 1), (7,), (7, 1), (7, 7, 7)]
    yield graph.case(
        *(conv(x, 7, 7, [3, 3]) * graph.normal(*each) + graph.normal(*each) for each in shapes),
        conv(x, 7, 7, [1, 1]) / graph.positive(7, 1, 1) - graph.normal(7, 1, 1),
        graph.normal(7, 1, 1) - conv(x, 7, 7, [1, 1]),
        graph.op("Div", 2.0, conv(x, 7, 7, [1, 1]) + 20.0),
        conv(x, 7, 1, [1, 1]) + graph.normal(7, 1, 1),
        conv(x, 7, 7, [1, 1]).op("Relu") * -1.5 + 0.25,
    )

    # A shift folds into the next convolution only if that has no padding.
    graph = Graph("scales_and_shifts_before_conv")
    x = graph.input(BATCH, 7, 5, 5)
    yield graph.case(
        conv(x * 1.5 + 2.0, 7, 9, [1, 1]),
        conv(x * 1.5 + 2.0, 7, 9, [3, 3]),
        conv(x * 1.5 + 2.0, 7, 7, [3, 3], group=7),
        conv(batch_norm(x, 7), 7, 9, [3, 3]),
    )

    graph = Graph("batch_norm_after_each_kernel")
    x = graph.input(BATCH, 6, 6, 6)
    yield graph.case(
        batch_norm(conv(x, 6, 9, [3, 3]), 9, epsilon=0.5),
        batch_norm(conv(x, 6, 10, [3, 3], group=2, bias=False), 10),
        batch_norm(conv(x, 6, 6, [3, 3], group=6), 6),
        batch_norm(batch_norm(conv(x, 6, 9, [1, 1]), 9), 9),
        batch_norm(conv(x, 6, 9, [1, 1]).op("Relu"), 9),
        batch_norm(conv(x, 6, 6, [1, 1]) + x, 6),
        batch_norm(dense(x, 6, 6), 6),
        batch_norm(dense(x.op("Flatten"), 216, 9), 9),
    )

    graph = Graph("conv_also_used_elsewhere")
    x = graph.input(BATCH, 5, 3, 7)
    output, shared = conv(x, 5, 9, [3, 3]), conv(x, 5, 9, [3, 3])
    yield graph.case(output, batch_norm(output, 9), batch_norm(shared, 9).op("Relu") + shared)

    graph = Graph("tied_filters_fold_apart")
    x, filters = graph.input(BATCH, 5, 3, 7), graph.constant(graph.normal(9, 5, 3, 3))
    yield graph.case(
        batch_norm(x.op("Conv", filters), 9),
        batch_norm(x.op("Conv", filters, pads=[1] * 4), 9),
        x.op("Conv", filters, strides=[2, 2]),
    )

    graph = Graph("pad_before_window")
    x = graph.input(BATCH, 5, HEIGHT, WIDTH)
    pads = [0, 0, 1, 2, 0, 0, 2, 1]
    yield graph.case(
        conv(x.op("Pad", pads), 5, 7, [3, 3]),
        conv(x.op("Pad", pads, 1.0), 5, 7, [3, 3]),
        conv(x.op("Pad", pads, mode="reflect"), 5, 7, [3, 3]),
        conv(x.op("Pad", [0, 1, 0, 0, 0, 2, 0, 0]), 8, 7, [3, 3]),
        x.op("Pad", pads).op("MaxPool", kernel_shape=[3, 3]),
    )


def _residuals() -> Iterator[Case]:
    for name, channels, size, group in (
        ("pointwise", 19, 1, 1),
        ("3x3", 7, 3, 1),
        ("depthwise", 19, 3, 19),
        ("winograd", 33, 3, 1),
    ):
        graph = Graph(f"residual_{name}")
        x = graph.input(BATCH, channels, 5, 6)
        first, second = (conv(x, channels, channels, [size] * 2, group=group) for _ in range(2))
        yield graph.case((first + x).op("Relu"), x + second.op("HardSwish"))

    graph = Graph("not_a_residual")
    x = graph.input(BATCH, 7, HEIGHT, WIDTH)
    doubled, early = conv(x, 7, 7, [1, 1]), conv(x, 7, 7, [1, 1])
    yield graph.case(
        conv(x, 7, 7, [1, 1]) + x.op("GlobalAveragePool"),
        conv(x.op("GlobalAveragePool"), 7, 7, [1, 1]) + x,
        conv(x, 7, 1, [1, 1]) + x,
        doubled + doubled,
        early + conv(early, 7, 7, [3, 3]),
        conv(x, 7, 7, [1, 1]) + x + x,
    )


def _layouts() -> Iterator[Case]:
    graph = Graph("axes_between_convolutions")
    x = conv(graph.input(BATCH, 5, HEIGHT, WIDTH), 5, 7, [3, 3])
    between = [
        (x.op("Concat", x.op("Relu"), axis=1), 14),
        (x.op("Concat", x.op("Relu"), axis=-1), 7),
        (x.op("Slice", [1, 1], [6, 4], [1, 2]), 5),
        (x.op("Gather", [6, 0, 2], axis=1), 3),
        (x.op("Pad", [0, 1, 2, 0, 0, 0, 0, 3]), 8),
        (x.op("Tile", [1, 2, 1, 3]), 14),
        (x.op("Transpose", perm=[0, 1, 3, 2]), 7),
        (x.op("Softmax", axis=1), 7),
        (mean(x, 1), 1),
        (mean(x, 2), 7),
        (mean(x, 2, 3), 7),
        (x * x.op("ReduceMax", [1]), 7),
        (x.op("Greater", 0.0).op("Where", x, graph.normal(7, 1, 1)), 7),
    ]
    yield graph.case(*(conv(image, channels, 3, [1, 1]) for image, channels in between))

    graph = Graph("leaving_the_image")
    x = conv(graph.input(BATCH, 5, HEIGHT, WIDTH), 5, 7, [3, 3])
    yield graph.case(
        x.op("Flatten"),
        x.op("ReduceMean", [2, 3], keepdims=0),
        reshape(x, size_of(x, 0), size_of(x, 1), -1).op("Transpose", perm=[0, 2, 1]),
        reshape(x, size_of(x, 0), size_of(x, 3), size_of(x, 2), 7),
    )

    graph = Graph("channels_last_edges")
    x = graph.input(BATCH, HEIGHT, WIDTH, 3).op("Transpose", perm=[0, 3, 1, 2])
    yield graph.case(conv(x, 3, 9, [3, 3]).op("Relu").op("Transpose", perm=[0, 2, 3, 1]))


def cases() -> Iterator[Case]:
    yield from _whole_blocks()
    yield from _folding()
    yield from _residuals()
    yield from _layouts()
