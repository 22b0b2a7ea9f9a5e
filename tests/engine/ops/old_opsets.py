"""Forms that later opsets changed. ONNX's node tests cover only the latest."""

from collections.abc import Iterator

import numpy as np
from engine.ops.attention.attention import encoder

from case import EXACT, Case
from graph_builder import BATCH, Dynamic, Graph
from layers import batch_norm, conv, longhand_hard_swish, longhand_layer_norm, squeeze_excite
from onnx import TensorProto

WIDTH = Dynamic("width", 9, 6)


def cases() -> Iterator[Case]:
    graph = Graph("attributes_that_became_inputs", opset=9)
    x = graph.input(BATCH, 5, 1, WIDTH)
    yield graph.case(
        x.op("Clip", min=-0.5),
        x.op("Clip", min=-0.5, max=0.25),
        x.op("Slice", starts=[1, -4], ends=[3, 1000], axes=[1, 3]),
        x.op("Pad", pads=[0, 1, 0, 2, 0, 0, 1, 1], value=1.5),
        x.op("Squeeze", axes=[2]).op("Unsqueeze", axes=[1, 4]),
        x.op("Dropout", ratio=0.3),
        *graph.op_with_outputs(2, "Split", x, axis=1, split=[2, 3]),
        tolerance=EXACT,
    )

    graph = Graph("reduction_axes", opset=11)
    x = graph.input(BATCH, 5, 3, WIDTH)
    ops = ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceProd", "ReduceL2")
    yield graph.case(*(x.op(op, axes=[1, -1], keepdims=0) for op in ops))

    # Before opset 13 it takes all the axes from `axis` on as one.
    graph = Graph("softmax_flattens", opset=11)
    x = graph.input(BATCH, 5, 3, WIDTH)
    yield graph.case(x.op("Softmax"), x.op("Softmax", axis=2), x.op("LogSoftmax", axis=2))

    graph = Graph("flattened_softmax_is_not_attention", opset=11)
    query, key = graph.input(BATCH, 2, WIDTH, 5), graph.input(BATCH, 2, 5, WIDTH)
    yield graph.case((query @ key).op("Softmax", axis=2) @ graph.input(BATCH, 2, WIDTH, 5))

    graph = Graph("pytorch_encoder", opset=11)
    yield graph.case(encoder(graph))

    graph = Graph("paddle_recognizer", opset=9, constant_nodes=True)
    x = batch_norm(conv(graph.input(BATCH, 3, 6, WIDTH), 3, 17, [3, 3], bias=False), 17)
    x = conv(x, 17, 17, [3, 3], group=17, strides=[2, 1], bias=False) + graph.normal(1, 17, 1, 1)
    x = longhand_hard_swish(graph.normal(1) * x + graph.normal(1))
    x = squeeze_excite(graph.normal(1) * x + graph.normal(1), 17, "HardSigmoid")
    x = x.op("AveragePool", kernel_shape=[3, 2], strides=[3, 2])
    leading = x.op("Shape").op("Cast", to=TensorProto.INT32).op("Slice", starts=[0], ends=[2])
    shape = leading.op("Concat", np.array([-1], np.int32), axis=0).op("Cast", to=TensorProto.INT64)
    sequence = x.op("Reshape", shape).op("Transpose", perm=[0, 2, 1])
    yield graph.case(
        (longhand_layer_norm(sequence, 17) @ graph.weights(17, 23)).op("Softmax", axis=2)
    )
