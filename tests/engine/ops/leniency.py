"""Where ONNX's text is silent or stricter, and onnxruntime runs the file all the same."""

from collections.abc import Iterator

import numpy as np

import onnx
from case import EXACT, Case
from graph_builder import Dynamic, Graph, Value
from onnx import TensorProto, helper


def _body(
    nodes: list[onnx.NodeProto],
    inputs: list[onnx.ValueInfoProto],
    *outputs: onnx.ValueInfoProto,
) -> onnx.GraphProto:
    return helper.make_graph(nodes, "body", inputs, outputs)


def _floats(name: str, shape: list[int | str] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


def _scanning_loop(turns: Value, x: Value, tag: str, counter_shape: list[int]) -> Value:
    """Stacks `x` plus the turn's number."""
    turn, going, goes_on, number, row = (
        f"{name}_{tag}" for name in ("turn", "going", "goes_on", "number", "row")
    )
    nodes = [
        helper.make_node("Identity", [going], [goes_on]),
        helper.make_node("Cast", [turn], [number], to=TensorProto.FLOAT),
        helper.make_node("Add", [x.name, number], [row]),
    ]
    inputs = [
        helper.make_tensor_value_info(turn, TensorProto.INT64, counter_shape),
        helper.make_tensor_value_info(going, TensorProto.BOOL, []),
    ]
    condition = helper.make_tensor_value_info(goes_on, TensorProto.BOOL, [])
    body = _body(nodes, inputs, condition, _floats(row, [2, 3]))
    return x.graph.op("Loop", turns, np.array(True), body=body)


def _control_flow() -> Iterator[Case]:
    graph = Graph("loops")
    x = graph.input(2, 3)
    none, three = (graph.input_of(np.array(turns)) for turns in (0, 3))
    yield graph.case(
        _scanning_loop(none, x, "none", []),
        _scanning_loop(three, x, "listed", [1]),
        tolerance=EXACT,
    )

    # PyTorch exports squeeze() so, and the rank of the result then depends on the input.
    graph = Graph("rank_known_only_when_run", opset=17)
    x = graph.input(2, 3, 4, Dynamic("last", 1, 5))
    squeeze = helper.make_node("Squeeze", [x.name, graph.constant([-1]).name], ["squeezed"])
    z = graph.op(
        "If",
        x.op("Shape", start=-1).op("Equal", [1]),
        then_branch=_body([squeeze], [], _floats("squeezed")),
        else_branch=_body([helper.make_node("Identity", [x.name], ["kept"])], [], _floats("kept")),
    )
    yield graph.case(z.op("Einsum", z, equation="...i,...i->..."), z.op("Softmax", axis=1))


def _movement() -> Iterator[Case]:
    graph = Graph("empty_cache_of_another_batch")
    past = graph.input(Dynamic("past_batch", 1, 3), 2, Dynamic("past", 0, 2), 4)
    new = graph.input(Dynamic("new_batch", 3, 3), 2, Dynamic("new", 5, 1), 4)
    yield graph.case(past.op("Concat", new, axis=2), tolerance=EXACT)

    graph = Graph("reversing_to_the_largest_end")
    x = graph.input(Dynamic("length", 5, 1))
    yield graph.case(
        *(x.op("Slice", [-1], [end], [0], [-1]) for end in (2**63 - 1, 2**31 - 1, -(2**63))),
        tolerance=EXACT,
    )

    graph = Graph("condition_longer_than_its_axis")
    condition = graph.input_of(np.array([True, False, True, True, True]))
    yield graph.case(graph.input(3, 2).op("Compress", condition, axis=0), tolerance=EXACT)


def _arithmetic() -> Iterator[Case]:
    graph = Graph("pooling_window_past_the_input")
    x = graph.input(1, 2, Dynamic("height", 2, 3), 8)
    yield graph.case(
        *(x.op(op, kernel_shape=[3, 2], strides=[3, 2]) for op in ("AveragePool", "MaxPool"))
    )

    graph = Graph("unpooling_to_an_odd_size")
    x = graph.input(2, 3, 5, Dynamic("width", 7, 4))
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    pooled, indices = graph.op_with_outputs(2, "MaxPool", x, **window)
    yield graph.case(pooled.op("MaxUnpool", indices, x.op("Shape"), **window), tolerance=EXACT)

    graph = Graph("slope_larger_than_its_input")
    yield graph.case(graph.input(3).op("PRelu", graph.normal(2, 3)))

    graph = Graph("an_axis_reduced_twice")
    yield graph.case(graph.input(Dynamic("rows", 3, 2), 4).op("ReduceSum", [1, -1]))


def cases() -> Iterator[Case]:
    yield from _control_flow()
    yield from _movement()
    yield from _arithmetic()
