"""The less common normalizations, and pooling by a norm."""

from collections.abc import Iterator

from case import Case
from graph_builder import BATCH, Dynamic, Graph
from layers import conv
from onnx import TensorProto


def cases() -> Iterator[Case]:
    graph = Graph("lp")
    x = graph.input(BATCH, 3, Dynamic("height", 7, 4), 6)
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 1]}
    yield graph.case(
        *(x.op("LpPool", p=p, **window) for p in (1, 2, 3)),
        *(x.op("GlobalLpPool", p=p) for p in (1, 2, 3)),
        *(x.op("Relu").op("LpNormalization", p=p, axis=axis) for p in (1, 2) for axis in (1, -1)),
    )

    graph = Graph("local_response")
    x = conv(graph.input(BATCH, 3, 4, 5), 3, 6, [1, 1])
    yield graph.case(
        *(x.op("LRN", size=size, alpha=0.5, beta=0.6, bias=2.0) for size in (1, 5, 15))
    )

    graph = Graph("mean_variance")
    x = graph.input(2, 3, 4, 5) + 1.0
    yield graph.case(
        *(x.op("MeanVarianceNormalization", axes=axes) for axes in ([0, 2, 3], [1, 3]))
    )

    # ONNX infers no type for this operator, so a Cast gives the output one.
    graph = Graph("group", opset=21)
    x = graph.input(BATCH, 6, Dynamic("length", 5, 9))
    yield graph.case(
        *(
            x.op("GroupNormalization", graph.normal(6), graph.normal(6), num_groups=groups).op(
                "Cast", to=TensorProto.FLOAT
            )
            for groups in (1, 2, 6)
        )
    )

    graph = Graph("batch_training")
    x = conv(graph.input(3, 2, 4, 5), 2, 4, [1, 1])
    parameters = [graph.normal(4), graph.normal(4), graph.normal(4), graph.positive(4)]
    outputs = graph.op_with_outputs(
        3, "BatchNormalization", x, *parameters, training_mode=1, momentum=0.7
    )
    yield graph.case(*outputs)

    graph = Graph("batch_per_place", opset=7)
    x = conv(graph.input(BATCH, 2, 3, 5), 2, 4, [1, 1])
    parameters = [*graph.normal(3, 4, 3, 5), graph.positive(4, 3, 5)]
    yield graph.case(x.op("BatchNormalization", *parameters, spatial=0))
