"""ONNX's own tests, but for training, images, and those that take or give more than numbers."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import onnx
from case import Case, Sample, Tensors, Tolerance
from onnx import TensorProto, helper, numpy_helper
from onnx_suite import SETS

# .npy lacks these, so they travel as float32, which loses nothing.
WIDENED_TYPES = {
    *(
        TensorProto.BFLOAT16,
        TensorProto.INT4,
        TensorProto.UINT4,
        TensorProto.INT2,
        TensorProto.UINT2,
    ),
    *(TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E4M3FNUZ, TensorProto.FLOAT8E8M0),
    *(TensorProto.FLOAT8E5M2, TensorProto.FLOAT8E5M2FNUZ, TensorProto.FLOAT4E2M1),
}
ELEMENT_TYPES = {
    *(TensorProto.BOOL, TensorProto.INT8, TensorProto.INT16, TensorProto.INT32, TensorProto.INT64),
    *(TensorProto.UINT8, TensorProto.UINT16, TensorProto.UINT32, TensorProto.UINT64),
    *(TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE, *WIDENED_TYPES),
}

# What ONNX's own test runner allows.
TOLERANCE = Tolerance(absolute=1e-7, relative=1e-3)
BFLOAT16_TOLERANCE = Tolerance(absolute=1e-7, relative=2**-6)


def _is_supported(model: onnx.ModelProto) -> bool:
    graph = model.graph
    return not any(
        "training" in node.domain or node.op_type == "ImageDecoder" for node in graph.node
    ) and all(
        value.type.tensor_type.elem_type in ELEMENT_TYPES for value in (*graph.input, *graph.output)
    )


def _computes_bfloat16(graph: onnx.GraphProto) -> bool:
    """A cast has one right answer, so it needs no such room."""
    types = {value.type.tensor_type.elem_type for value in graph.output}
    operators = {node.op_type for node in graph.node}
    return TensorProto.BFLOAT16 in types and not operators <= {"Cast", "CastLike"}


def _widen_edges(graph: onnx.GraphProto, opset: int) -> None:
    def widen(value: onnx.ValueInfoProto) -> tuple[str, str]:
        narrow = value.name
        value.name = f"{narrow}_as_float32"
        value.type.tensor_type.elem_type = TensorProto.FLOAT
        return narrow, value.name

    for value in graph.input:
        if (element_type := value.type.tensor_type.elem_type) in WIDENED_TYPES:
            narrow, wide = widen(value)
            cast = helper.make_node("Cast", [wide], [narrow], to=element_type)
            if opset >= 19:  # An infinity must stay one.
                cast.attribute.append(helper.make_attribute("saturate", 0))
            graph.node.insert(0, cast)
    for value in graph.output:
        if value.type.tensor_type.elem_type in WIDENED_TYPES:
            narrow, wide = widen(value)
            graph.node.append(helper.make_node("Cast", [narrow], [wide], to=TensorProto.FLOAT))


def _read_tensors(folder: Path, side: str, names: list[str]) -> Tensors:
    tensors = {}
    for index, name in enumerate(names):
        tensor = onnx.load_tensor(folder / f"{side}_{index}.pb")
        array = numpy_helper.to_array(tensor)
        tensors[name] = array.astype(np.float32) if tensor.data_type in WIDENED_TYPES else array
    return tensors


def cases(suite: Path) -> Iterator[Case]:
    reasons = json.loads(Path(__file__).with_name("onnx_exceptions.json").read_text())
    exceptions = {name for names in reasons.values() for name in names}
    for folder in sorted(folder for name in SETS for folder in (suite / name).iterdir()):
        model = onnx.load(folder / "model.onnx")
        if not _is_supported(model):
            continue
        graph = model.graph
        tolerance = BFLOAT16_TOLERANCE if _computes_bfloat16(graph) else TOLERANCE
        if all(each.domain for each in model.opset_import):
            model.opset_import.add(version=onnx.defs.onnx_opset_version())
        _widen_edges(graph, next(each.version for each in model.opset_import if not each.domain))
        constants = {tensor.name for tensor in graph.initializer}
        inputs = [value.name for value in graph.input if value.name not in constants]
        # An exception has no expected values, but its bits must still be the same everywhere.
        outputs = [] if folder.name in exceptions else [value.name for value in graph.output]
        data = folder / "test_data_set_0"
        sample = Sample(
            _read_tensors(data, "input", inputs), _read_tensors(data, "output", outputs)
        )
        yield Case(folder.name.removeprefix("test_"), model, {"only": sample}, tolerance)
