"""Writes ONNX's tests as folders for `twinfer check`. Its wheel holds the node tests as code."""

import json
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from onnx.backend.test.case.node import collect_testcases

import onnx
from onnx import numpy_helper

SETS = ("node", "simple")


def _message_of(value: Any, declared: onnx.TypeProto) -> Any:
    if isinstance(value, onnx.TensorProto):
        return value
    if declared.HasField("optional_type"):
        return numpy_helper.from_optional(value)
    if declared.HasField("sequence_type"):
        return numpy_helper.from_list(value)
    return numpy_helper.from_array(np.asarray(value))


def _write_values(folder: Path, side: str, values: Any, declared: Any) -> None:
    for index, value in enumerate(values):
        message = _message_of(value, declared[index].type)
        (folder / f"{side}_{index}.pb").write_bytes(message.SerializeToString())


def _write_as_json(case: Path, suite: Path) -> None:
    """For JavaScript, if the case has strings, which an .npy file cannot carry to it."""
    graph = onnx.load(case / "model.onnx").graph
    sides = {"input": graph.input, "output": graph.output}
    types = {value.type.tensor_type.elem_type for side in sides.values() for value in side}
    if onnx.TensorProto.STRING not in types:
        return
    content: dict[str, Any] = {"model": str((case / "model.onnx").relative_to(suite))}
    for side, values in sides.items():
        tensors = content[f"{side}s"] = {}
        for index, value in enumerate(values):
            array = numpy_helper.to_array(
                onnx.load_tensor(case / f"test_data_set_0/{side}_{index}.pb")
            )
            name = "string" if array.dtype.kind in "OUT" else array.dtype.name
            data = (array.astype(np.uint8) if name == "bool" else array).ravel().tolist()
            tensors[value.name] = {"type": name, "dims": array.shape, "data": data}
    (suite / "strings" / f"{case.name}.json").write_text(json.dumps(content))


def write_suite(folder: Path) -> None:
    shutil.copytree(Path(onnx.__file__).parent / "backend/test/data/simple", folder / "simple")
    with warnings.catch_warnings(action="ignore"):  # Some cases overflow on purpose.
        tests = collect_testcases()
    for test in tests:
        case = folder / "node" / test.name
        case.mkdir(parents=True)
        onnx.save(test.model, case / "model.onnx")
        (case / "data.json").write_text(json.dumps({"atol": test.atol, "rtol": test.rtol}))
        for index, (inputs, outputs) in enumerate(test.data_sets):
            data = case / f"test_data_set_{index}"
            data.mkdir()
            _write_values(data, "input", inputs, test.model.graph.input)
            _write_values(data, "output", outputs, test.model.graph.output)
    (folder / "strings").mkdir()
    for name in SETS:
        for case in (folder / name).iterdir():
            _write_as_json(case, folder)
