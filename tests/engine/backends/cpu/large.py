"""Enough work for each kernel to be split between threads and cache blocks.

Emulators run these many times over, so they are no larger than that takes.
"""

from collections.abc import Iterator

from case import Case
from graph_builder import BATCH, Graph
from layers import conv, dense, longhand_gelu, longhand_layer_norm


def cases() -> Iterator[Case]:
    graph = Graph("dense")
    yield graph.case(longhand_gelu(dense(graph.input(BATCH, 29, 401), 401, 139)))

    graph = Graph("matrix_times_vector")
    yield graph.case(dense(graph.input(BATCH, 521), 521, 1001))

    graph = Graph("first_layer_depthwise_and_pooling")
    x = conv(graph.input(BATCH, 3, 75, 67), 3, 35, [3, 3], strides=[2, 2]).op("Relu")
    x = conv(conv(x, 35, 35, [3, 3], group=35).op("HardSwish"), 35, 21, [1, 1])
    pooled = x.op("MaxPool", kernel_shape=[3, 3], strides=[2, 2])
    yield graph.case(pooled, x.op("AveragePool", kernel_shape=[3, 3]), x.op("GlobalAveragePool"))

    graph = Graph("strided_convolution")
    yield graph.case(conv(graph.input(BATCH, 19, 27, 23), 19, 67, [3, 3], strides=[2, 2]))

    graph = Graph("winograd")
    x = graph.input(BATCH, 33, 27, 29)
    yield graph.case((conv(x, 33, 33, [3, 3]) + x).op("Relu"))

    # With this many weights, Winograd uses smaller tiles.
    graph = Graph("winograd_512_channels")
    yield graph.case(conv(graph.input(1, 512, 3, 4), 512, 513, [3, 3]))

    graph = Graph("attention")
    query, key = graph.input(BATCH, 3, 83, 19), graph.input(BATCH, 3, 19, 131)
    yield graph.case((query @ key * 0.25).op("Softmax") @ graph.input(BATCH, 3, 131, 19))

    graph = Graph("rows")
    x = graph.input(BATCH, 131, 389)
    y = (longhand_layer_norm(x, 389).op("Tanh") * x).op("Softmax")
    yield graph.case(y.op("Transpose", perm=[0, 2, 1]), y.op("ReduceSumSquare", [1, 2]))
