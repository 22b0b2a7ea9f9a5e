"""The folder of one trained model.

model.onnx
classes.json                       what each index of the output stands for, if it has classes
bench/INPUT.npy                    inputs for timing, if it is timed
samples/SAMPLE/inputs/INPUT.npy    real inputs
samples/SAMPLE/outputs/OUTPUT.npy  onnxruntime's outputs
samples/SAMPLE/labels.json         the right answer for each row, if one run gives an answer
job/NAME.{npy,json,onnx}           inputs and answers of a job that takes many runs
"""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Sample:
    inputs: Tensors
    labels: list[str] = field(default_factory=list)

    def row(self, index: int) -> "Sample":
        rows = slice(index, index + 1)
        return Sample({name: array[rows] for name, array in self.inputs.items()}, self.labels[rows])


@dataclass(frozen=True)
class TrainedModel:
    onnx_file: bytes
    samples: dict[str, Sample]
    bench_inputs: Tensors | None = None
    classes: list[str] | None = None
    job: dict[str, object] = field(default_factory=dict)


class Onnxruntime:
    """Runs a model in onnxruntime."""

    def __init__(self, onnx_file: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3  # Errors only.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(onnx_file, options)
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.input_names: list[str] = [each.name for each in self._session.get_inputs()]

    def run(self, inputs: Tensors) -> Tensors:
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))


def _write_files(folder: Path, contents: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in contents.items():
        if isinstance(value, np.ndarray):
            np.save(folder / f"{name}.npy", np.asarray(value, order="C"))
        elif isinstance(value, bytes):
            (folder / f"{name}.onnx").write_bytes(value)
        else:
            (folder / f"{name}.json").write_text(json.dumps(value))


def write_model_folder(folder: Path, model: TrainedModel) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    _write_files(folder, {"model": model.onnx_file})
    if model.classes is not None:
        _write_files(folder, {"classes": model.classes})
    if model.bench_inputs is not None:
        _write_files(folder / "bench", model.bench_inputs)
    if model.job:
        _write_files(folder / "job", model.job)

    peer = Onnxruntime(model.onnx_file)
    for name, sample in model.samples.items():
        sample_folder = folder / "samples" / name
        _write_files(sample_folder, {"labels": sample.labels})
        _write_files(sample_folder / "inputs", sample.inputs)
        _write_files(sample_folder / "outputs", peer.run(sample.inputs))
