"""The folder of one trained model.

model.onnx
classes.json                       what each index of the output stands for, if it has classes
bench/INPUT.npy                    inputs for timing
samples/SAMPLE/inputs/INPUT.npy    real inputs
samples/SAMPLE/outputs/OUTPUT.npy  onnxruntime's outputs
samples/SAMPLE/labels.json         the right answer for each row
"""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Sample:
    inputs: Tensors
    labels: list[str]

    def row(self, index: int) -> "Sample":
        rows = slice(index, index + 1)
        return Sample({name: array[rows] for name, array in self.inputs.items()}, self.labels[rows])


@dataclass(frozen=True)
class TrainedModel:
    onnx_file: bytes
    bench_inputs: Tensors
    samples: dict[str, Sample]
    classes: list[str] | None = None


def _write_tensors(folder: Path, tensors: Tensors) -> None:
    folder.mkdir(parents=True)
    for name, array in tensors.items():
        np.save(folder / f"{name}.npy", np.ascontiguousarray(array))


def write_model_folder(folder: Path, model: TrainedModel) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    _write_tensors(folder / "bench", model.bench_inputs)
    (folder / "model.onnx").write_bytes(model.onnx_file)
    if model.classes is not None:
        (folder / "classes.json").write_text(json.dumps(model.classes))

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # Errors only.
    session = onnxruntime.InferenceSession(model.onnx_file, options)
    output_names = [output.name for output in session.get_outputs()]
    for name, sample in model.samples.items():
        sample_folder = folder / "samples" / name
        outputs = session.run(output_names, sample.inputs)
        _write_tensors(sample_folder / "inputs", sample.inputs)
        _write_tensors(sample_folder / "outputs", dict(zip(output_names, outputs, strict=True)))
        (sample_folder / "labels.json").write_text(json.dumps(sample.labels))
