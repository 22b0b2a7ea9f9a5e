"""Graphs that are wired oddly, as real files are."""

from collections.abc import Iterator

import numpy as np

from case import EXACT, Case
from graph_builder import BATCH, Graph
from layers import batch_norm, conv, dense, longhand_gelu, longhand_layer_norm
from onnx import helper


def _small_network(graph: Graph) -> Case:
    x = batch_norm(conv(graph.input(BATCH, 3, 5, 7), 3, 9, [3, 3]), 9).op("Relu")
    return graph.case(longhand_layer_norm(longhand_gelu(dense(x, 7, 11)), 11))


def cases() -> Iterator[Case]:
    graph = Graph("nodes_out_of_order", constant_nodes=True)
    case = _small_network(graph)
    nodes = case.model.graph.node
    shuffled = [nodes[index] for index in graph.random.permutation(len(nodes))]
    del nodes[:]
    nodes.extend(shuffled)
    yield case

    case = _small_network(Graph("initializers_listed_as_inputs"))
    for tensor in case.model.graph.initializer:
        value = helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        case.model.graph.input.append(value)
    yield case

    case = _small_network(Graph("unused_domains"))
    case.model.opset_import.insert(0, helper.make_opsetid("ai.onnx.ml", 3))
    case.model.opset_import.append(helper.make_opsetid("com.example", 1))
    yield case

    case = _small_network(Graph("no_declared_shapes"))
    for value in (*case.model.graph.input, *case.model.graph.output):
        value.type.tensor_type.ClearField("shape")
    yield case

    case = _small_network(Graph("weights_in_typed_fields"))
    for tensor in case.model.graph.initializer:
        if tensor.data_type == tensor.FLOAT:
            tensor.float_data.extend(np.frombuffer(tensor.raw_data, np.float32))
        else:
            tensor.int64_data.extend(np.frombuffer(tensor.raw_data, np.int64))
        tensor.ClearField("raw_data")
    yield case

    graph = Graph("outputs_that_need_no_work")
    x, constant = graph.input(3, 5), graph.constant(graph.normal(7))
    y = x.op("Relu")
    aliases = [y.op("Identity"), y.op("Identity"), y.op("Reshape", [5, 3]), x.op("Identity")]
    yield graph.case(x, constant, constant.op("Neg"), x.op("Shape"), y, *aliases, tolerance=EXACT)

    graph = Graph("unused_input_and_nodes")
    x = graph.input(BATCH, 5)
    dense(graph.input(BATCH, 3), 3, 7)
    yield graph.case(x.op("Neg"), tolerance=EXACT)

    # Working in place on a view would spoil the value that it is a view of.
    graph = Graph("value_outlives_its_view")
    x = graph.input(BATCH, 5, 7).op("Neg")
    changed = (x.op("Reshape", [0, 35]).op("Relu") + 1.0).op("Reshape", [0, 5, 7])
    yield graph.case(changed * x, tolerance=EXACT)

    graph = Graph("long_lived_values")
    values = [graph.input(BATCH, 5, 7)]
    for step in range(24):
        earlier = values[graph.random.integers(len(values))]
        values.append(
            (dense(values[-1], 7, 7) if step % 3 == 0 else values[-1] - earlier).op("Tanh")
        )
    yield graph.case(graph.op("Concat", *values[::5], axis=2))

    graph = Graph("computed_and_tied_weights")
    table = graph.constant(graph.normal(19, 7))
    embedded = table.op("Gather", graph.input(BATCH, 5, dtype=np.int64, between=(-19, 18)))
    yield graph.case(embedded @ table.op("Transpose") @ (table * 0.5) @ table.op("Transpose"))
