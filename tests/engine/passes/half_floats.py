"""Models in float16. Each must give what its float32 self gives, rounded once at its outputs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import onnx
from case import EXACT, Array, Case, Sample, Tensors, Tolerance
from graph_builder import BATCH, Graph, Value, run_onnxruntime
from layers import (
    batch_norm,
    conv,
    dense,
    longhand_gelu,
    longhand_layer_norm,
    longhand_tanh_gelu,
    mean,
)
from onnx import TensorProto, helper, numpy_helper

# Two results that float32's rounding sets apart may round to neighbouring halves.
ONE_ROUNDING = Tolerance(relative=2**-10, of_largest=1e-5)


def _store_as(graph: onnx.GraphProto, before: int, after: int) -> None:
    """Changes one float type to another throughout, as a model converter does."""
    for tensor in graph.initializer:
        if tensor.data_type == before:
            array = numpy_helper.to_array(tensor).astype(helper.tensor_dtype_to_np_dtype(after))
            tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    for value in (*graph.input, *graph.output):
        if value.type.tensor_type.elem_type == before:
            value.type.tensor_type.elem_type = after
    for attribute in (each for node in graph.node for each in node.attribute):
        if attribute.name == "to" and attribute.i == before:
            attribute.i = after
        if attribute.HasField("g"):
            _store_as(attribute.g, before, after)


def _floats_as(dtype: type, tensors: Tensors) -> Tensors:
    def convert(array: Array) -> Array:
        return array.astype(dtype) if array.dtype.kind == "f" else array

    return {name: convert(array) for name, array in tensors.items()}


def _halved(graph: Graph, *outputs: Value) -> Case:
    case = graph.case_without_answer(*outputs)
    _store_as(case.model.graph, TensorProto.FLOAT, TensorProto.FLOAT16)
    wide = onnx.ModelProto()
    wide.CopyFrom(case.model)
    _store_as(wide.graph, TensorProto.FLOAT16, TensorProto.FLOAT)
    samples = {}
    for name, sample in case.samples.items():
        inputs = _floats_as(np.float16, sample.inputs)
        results = run_onnxruntime(wide, _floats_as(np.float32, inputs))
        samples[name] = Sample(inputs, _floats_as(np.float16, results))
    return replace(case, samples=samples, tolerance=ONE_ROUNDING)


def _squaring_loop(x: Value) -> Value:
    """Its state is past the largest float16 after the first of its two turns."""

    def declare(name: str, element_type: int) -> onnx.ValueInfoProto:
        shape = [None] if element_type == TensorProto.FLOAT else []
        return helper.make_tensor_value_info(name, element_type, shape)

    turn, going = declare("turn", TensorProto.INT64), declare("going", TensorProto.BOOL)
    body = helper.make_graph(
        [
            helper.make_node("Mul", ["state", x.name], ["next"]),
            helper.make_node("Identity", ["going"], ["goes_on"]),
        ],
        "body",
        [turn, going, declare("state", TensorProto.FLOAT)],
        [declare("goes_on", TensorProto.BOOL), declare("next", TensorProto.FLOAT)],
    )
    return x.graph.op("Loop", 2, np.array(True), x, body=body)


def _overflowing() -> Iterator[Case]:
    graph = Graph("layer_norm_with_an_outlier", opset=14)
    x = graph.normal(3, 4, 64)
    x[..., 7] = 900
    yield _halved(graph, longhand_layer_norm(graph.input_of(x, is_batch=True), 64))

    # An exporter casts to float32 and back. A converter leaves two casts that change nothing.
    graph = Graph("rms_norm_between_idle_casts", opset=14)
    wide = graph.input_of(graph.normal(3, 64) * 2000).op("Cast", to=TensorProto.FLOAT)
    scaled = wide / (mean(wide.op("Pow", 2.0), -1) + 1e-3).op("Sqrt")
    yield _halved(graph, graph.normal(64) * scaled.op("Cast", to=TensorProto.FLOAT))

    graph = Graph("attention_with_loud_scores")
    query, key = (graph.input_of(graph.normal(1, 2, 5, 64) + 40) for _ in range(2))
    scores = query @ key.op("Transpose", perm=[0, 1, 3, 2]) / 8192.0
    yield _halved(graph, (scores + graph.input(5, 5)).op("Softmax") @ graph.input(1, 2, 5, 64))

    graph = Graph("state_of_a_loop")
    base = graph.input_of(graph.positive(7) * 500)
    yield _halved(graph, _squaring_loop(base) / base / base)


def _layers() -> Iterator[Case]:
    graph = Graph("convolutions")
    x = batch_norm(conv(graph.input(BATCH, 3, 9, 8), 3, 32, [3, 3]), 32).op("Relu")
    yield _halved(graph, (conv(x, 32, 32, [3, 3]) + x).op("Relu").op("GlobalAveragePool"), x)

    graph = Graph("embeddings_and_dense_layers")
    tokens = graph.input(BATCH, 5, dtype=np.int64, between=(0, 10))
    numbers = tokens.op("Cast", to=TensorProto.FLOAT).op("Unsqueeze", [-1])
    x = graph.op("Gather", graph.normal(11, 24), tokens) + numbers
    yield _halved(graph, dense(dense(x, 24, 50).op("Tanh"), 50, 24))

    # Their constants are rounded too, and a fusion takes the exact ones.
    graph = Graph("longhand_gelus")
    x = graph.input(BATCH, 50)
    case = _halved(graph, longhand_gelu(x), longhand_tanh_gelu(x))
    yield replace(case, tolerance=Tolerance(relative=2**-9, absolute=2**-14))


def _roundings() -> Iterator[Case]:
    graph = Graph("a_cast_that_narrows_rounds")
    values = np.array([1 + 2**-12, 2049, 70000, 1e-8, -0.1], np.float32)
    half = graph.input_of(values).op("Cast", to=TensorProto.FLOAT16)
    y = (half + half).op("Cast", to=TensorProto.FLOAT)
    with np.errstate(over="ignore"):
        yield graph.case_expecting({y: values.astype(np.float16).astype(np.float32) * 2}, EXACT)

    graph = Graph("an_inner_output_changes_no_other")
    halves = np.array([300, 2047, 3], np.float16)
    base = graph.input_of(halves)
    square = base * base
    rounded = np.array([np.inf, np.inf, 9], np.float16)
    yield graph.case_expecting({square: rounded, square / base: halves}, EXACT)


def cases() -> Iterator[Case]:
    yield from _overflowing()
    yield from _layers()
    yield from _roundings()
