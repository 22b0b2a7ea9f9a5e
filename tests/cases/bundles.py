"""Puts many cases side by side in one model, because an emulator is slow to start.

Every name in a bundle begins with the name of the case that it came from.
"""

from collections import defaultdict

import onnx
from case import Case, Sample
from onnx import helper


def _declared_opset(model: onnx.ModelProto) -> int:
    return int(next(each.version for each in model.opset_import if not each.domain))


def _newest_equivalent_opset(model: onnx.ModelProto) -> int:
    """The last opset in which each of the model's operators is still the version it uses."""
    operators = {node.op_type for node in model.graph.node if not node.domain}

    def versions(opset: int) -> dict[str, int]:
        return {op: onnx.defs.get_schema(op, opset).since_version for op in operators}

    opset = _declared_opset(model)
    if not all(onnx.defs.has(op, opset) for op in operators):
        return opset  # onnxruntime has put one of its own in the default domain.
    while opset < onnx.defs.onnx_opset_version() and versions(opset + 1) == versions(opset):
        opset += 1
    return opset


def _add_prefix(graph: onnx.GraphProto, prefix: str) -> None:
    for node in graph.node:
        node.name = prefix + (node.name or node.output[0])
        for names in (node.input, node.output):
            names[:] = [name and prefix + name for name in names]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _add_prefix(attribute.g, prefix)
    for tensor in (*graph.initializer, *(each.values for each in graph.sparse_initializer)):
        tensor.name = prefix + tensor.name
    for value in (*graph.input, *graph.output, *graph.value_info):
        value.name = prefix + value.name
        for dimension in value.type.tensor_type.shape.dim:
            if dimension.dim_param:
                dimension.dim_param = prefix + dimension.dim_param


def _prefixed_graph(case: Case) -> onnx.GraphProto:
    graph = onnx.GraphProto()
    graph.CopyFrom(case.model.graph)
    _add_prefix(graph, f"{case.name}.")
    return graph


def _merge(cases: list[Case]) -> Case:
    opset = max(_declared_opset(case.model) for case in cases)
    graph = onnx.GraphProto()
    samples = {sample_name: Sample({}) for sample_name in cases[0].samples}
    for case in cases:
        graph.MergeFrom(_prefixed_graph(case))
        for sample_name, sample in case.samples.items():
            for input_name, array in sample.inputs.items():
                samples[sample_name].inputs[f"{case.name}.{input_name}"] = array
    graph.name = f"{'_'.join(samples)}_opset{opset}"
    domains = sorted({node.domain for node in graph.node} - {""})
    model = helper.make_model(
        graph,
        opset_imports=[
            helper.make_opsetid("", opset),
            *(helper.make_opsetid(domain, 1) for domain in domains),
        ],
        ir_version=max(case.model.ir_version for case in cases),
    )
    return Case(graph.name, model, samples)


def bundle(cases: list[Case]) -> list[Case]:
    """As few models as can hold the cases: those in one must share their samples and an opset."""
    # By the names of the samples, then by the newest opset that suits every member.
    groups: dict[tuple[str, ...], dict[int, list[Case]]] = defaultdict(dict)
    for case in sorted(cases, key=lambda case: _newest_equivalent_opset(case.model)):
        by_opset = groups[tuple(case.samples)]
        fitting = (opset for opset in by_opset if opset >= _declared_opset(case.model))
        opset = next(fitting, _newest_equivalent_opset(case.model))
        by_opset.setdefault(opset, []).append(case)
    return [_merge(members) for by_opset in groups.values() for members in by_opset.values()]
