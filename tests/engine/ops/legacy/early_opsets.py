"""Opsets 1 to 6, which onnxruntime mostly lacks, the experimental operators, and sparse tensors."""

from collections.abc import Iterator

import numpy as np

from case import EXACT, ROUNDING, Case
from graph_builder import BATCH, Graph
from onnx import helper, numpy_helper


def _early() -> Iterator[Case]:
    graph = Graph("broadcast_along_an_axis", opset=6)
    x = graph.input(2, 3, 4, 3)
    a, three, twelve = graph.sample_of(x), graph.normal(3), graph.normal(3, 4)
    column, variance = three.reshape(3, 1, 1), graph.positive(3)
    normalized = (a - column) / np.sqrt(variance.reshape(3, 1, 1) + 1e-5) * column + column
    expected = {
        x.op("Add", three, broadcast=1, axis=1): a + column,
        x.op("Add", three, broadcast=1): a + three,
        x.op("Mul", twelve, broadcast=1, axis=1): a * twelve[..., np.newaxis],
        x.op("Less", three[:2], broadcast=1, axis=0): a < three[:2].reshape(2, 1, 1, 1),
        x.op("PRelu", three): np.where(a < 0, a * column, a),
        x.op("BatchNormalization", three, three, three, variance, is_test=1): normalized,
        x.op("Dropout", is_test=1, ratio=0.5): a,
    }
    yield graph.case_expecting(expected, ROUNDING)

    graph = Graph("first_forms", opset=1)
    x = graph.input(1, 2, 3, 2)
    a = graph.sample_of(x)
    expected = {
        x.op("Relu", consumed_inputs=[0]): np.maximum(a, 0),
        x.op("Cast", to="DOUBLE"): a.astype(np.float64),
        x.op("Concat", x): np.concatenate([a, a], 1),
        x.op("Reshape", shape=[0, -1]): a.reshape(1, -1),
        x.op("Pad", paddings=[0, 0, 1, 0, 0, 0, 0, 2]): np.pad(a, [(0, 0), (0, 0), (1, 0), (0, 2)]),
        x.op("Tile", 3.0, 2.0): np.tile(a, (1, 1, 3, 1)),
        x.op("Upsample", height_scale=2.0, width_scale=3.0): a.repeat(2, 2).repeat(3, 3),
        x.op("GlobalLpPool", p=1.0): np.abs(a).sum((2, 3), keepdims=True),
    }
    yield graph.case_expecting(expected, ROUNDING)


def _experimental() -> Iterator[Case]:
    graph = Graph("experimental", opset=8)
    x = graph.input(BATCH, 3, 5, 6)
    yield graph.case(
        x.op("ImageScaler", scale=0.5, bias=[1.0, 2.0, 3.0]),
        x.op("Affine", alpha=2.0, beta=-1.0),
        x.op("Scale", scale=3.0),
        x.op("ScaledTanh", alpha=2.0, beta=0.5),
        x.op("ParametricSoftplus", alpha=2.0, beta=0.5),
        x.op("Crop", border=[1, 2, 0, 1]),
        x.op("Crop", border=[2, 1, 0, 0], scale=[3, 2]),
        x.op("DynamicSlice", [1], [-1], [3]),
    )

    graph = Graph("experimental_normalization", opset=8)
    x = graph.input(2, 3, 5, 6)
    yield graph.case(
        *(
            x.op("MeanVarianceNormalization", across_channels=across, normalize_variance=divides)
            for across, divides in ((0, 1), (1, 1), (0, 0))
        )
    )

    graph = Graph("fills", opset=8)
    x = graph.input(2, 3)
    expected = {
        x.op("ConstantFill", value=1.5, extra_shape=[2]): np.full((2, 3, 2), 1.5, np.float32),
        graph.op("GivenTensorFill", shape=[2, 1], values=[1.0, 2.0]): np.array([[1], [2]], "f4"),
    }
    yield graph.case_expecting(expected, EXACT)


def _sparse() -> Case:
    graph = Graph("sparse_tensors")
    x = graph.input(2, 3)
    values = numpy_helper.from_array(np.array([5, 7], np.float32), "sparse")
    by_place, by_coordinates = (
        helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
        for indices in ([1, 5], [[0, 1], [1, 2]])
    )
    dense = np.array([[0, 5, 0], [0, 0, 7]], np.float32)
    y = x.op("Mul", dense).op("Add", dense)
    case = graph.case_expecting({y: graph.sample_of(x) * dense + dense}, ROUNDING)
    proto = case.model.graph
    first, second = (tensor.name for tensor in proto.initializer)
    del proto.initializer[:]
    by_place.values.name = first
    proto.sparse_initializer.append(by_place)
    proto.node.insert(0, helper.make_node("Constant", [], [second], sparse_value=by_coordinates))
    return case


def cases() -> Iterator[Case]:
    yield from _early()
    yield from _experimental()
    yield _sparse()
