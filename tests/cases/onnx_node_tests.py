"""ONNX's own node tests, for the operators and element types that twinfer has."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from case import Case, Sample, Tensors, Tolerance

OLDEST_OPSET = 7

OPERATORS = {
    *("Abs", "Neg", "Sqrt", "Reciprocal", "Floor", "Ceil", "Round", "Sign", "Not", "IsNaN"),
    *("Exp", "Log", "Sin", "Cos", "Tanh", "Erf", "Sigmoid", "Softplus", "Gelu"),
    *("Relu", "LeakyRelu", "PRelu", "Elu", "HardSigmoid", "HardSwish", "Clip"),
    *("Add", "Sub", "Mul", "Div", "Pow", "Mod", "Min", "Max", "Sum"),
    *("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual", "And", "Or", "Xor", "Where"),
    *("Cast", "CastLike"),
    *("Identity", "Dropout", "Reshape", "Flatten", "Squeeze", "Unsqueeze"),
    *("Constant", "Shape", "Size", "ConstantOfShape", "Range"),
    *("Transpose", "Slice", "Concat", "Split", "Expand", "Tile", "Pad", "Gather"),
    *("MatMul", "Gemm", "Conv"),
    *("MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool"),
    *("Softmax", "LogSoftmax", "BatchNormalization", "LayerNormalization", "InstanceNormalization"),
    *("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"),
    *("ReduceL1", "ReduceL2", "ReduceSumSquare", "ArgMax", "ArgMin"),
}

ELEMENT_TYPES = {
    *(TensorProto.BOOL, TensorProto.INT8, TensorProto.INT16, TensorProto.INT32, TensorProto.INT64),
    *(TensorProto.UINT8, TensorProto.UINT16, TensorProto.UINT32, TensorProto.UINT64),
    *(TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE),
}

# What ONNX's own test runner allows.
TOLERANCE = Tolerance(absolute=1e-7, relative=1e-3)


def _is_supported_node(node: onnx.NodeProto) -> bool:
    if node.domain or node.op_type not in OPERATORS:
        return False
    if node.op_type == "Dropout":
        return len(node.input) < 3  # The third input switches training on.
    if node.op_type in ("MaxPool", "BatchNormalization"):
        return len(node.output) == 1  # The others are indices, and statistics from training.
    return True


def _is_supported(model: onnx.ModelProto) -> bool:
    graph = model.graph
    return (
        all(opset.version >= OLDEST_OPSET for opset in model.opset_import if not opset.domain)
        and all(_is_supported_node(node) for node in graph.node)
        and all(
            value.type.tensor_type.elem_type in ELEMENT_TYPES
            for value in (*graph.input, *graph.output)
        )
    )


def _widen_bfloat16_edges(graph: onnx.GraphProto) -> None:
    """.npy has no bfloat16, so such inputs and outputs travel as float32, which loses nothing."""

    def widen(value: onnx.ValueInfoProto) -> tuple[str, str]:
        narrow = value.name
        value.name = f"{narrow}_as_float32"
        value.type.tensor_type.elem_type = TensorProto.FLOAT
        return narrow, value.name

    for value in graph.input:
        if value.type.tensor_type.elem_type == TensorProto.BFLOAT16:
            narrow, wide = widen(value)
            graph.node.insert(
                0, helper.make_node("Cast", [wide], [narrow], to=TensorProto.BFLOAT16)
            )
    for value in graph.output:
        if value.type.tensor_type.elem_type == TensorProto.BFLOAT16:
            narrow, wide = widen(value)
            graph.node.append(helper.make_node("Cast", [narrow], [wide], to=TensorProto.FLOAT))


def _read_tensors(folder: Path, side: str, names: list[str]) -> Tensors:
    tensors = {}
    for index, name in enumerate(names):
        tensor = onnx.load_tensor(folder / f"{side}_{index}.pb")
        array = numpy_helper.to_array(tensor)
        tensors[name] = (
            array.astype(np.float32) if tensor.data_type == TensorProto.BFLOAT16 else array
        )
    return tensors


def cases() -> Iterator[Case]:
    untested = set(OPERATORS)
    for folder in sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir()):
        model = onnx.load(folder / "model.onnx")
        if not _is_supported(model):
            continue
        untested -= {node.op_type for node in model.graph.node}
        _widen_bfloat16_edges(model.graph)
        data = folder / "test_data_set_0"
        sample = Sample(
            _read_tensors(data, "input", [value.name for value in model.graph.input]),
            _read_tensors(data, "output", [value.name for value in model.graph.output]),
        )
        yield Case(folder.name.removeprefix("test_"), model, {"only": sample}, TOLERANCE)
    if untested:
        raise ValueError(f"no node test was found for {sorted(untested)}")
