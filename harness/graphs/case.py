"""A test case, and the folder that case_folder.ts reads it from.

model.onnx
tolerance.json
samples/SAMPLE/inputs/INPUT.npy
samples/SAMPLE/outputs/OUTPUT.npy  the expected values, where there are any
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import onnx

Array = NDArray[Any]
Tensors = dict[str, Array]


@dataclass(frozen=True)
class Tolerance:
    """An element may be off by the sum of these. Integers must always be exact."""

    absolute: float = 0
    relative: float = 0  # Times the expected element.
    of_largest: float = 0  # Times the largest finite element expected in that output.


# Even the sign of a zero must match.
EXACT = Tolerance()
# Sums cancel, so their error goes with the size of the terms rather than of the result.
ROUNDING = Tolerance(of_largest=1e-5)


@dataclass(frozen=True)
class Sample:
    inputs: Tensors
    outputs: Tensors = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    name: str
    model: onnx.ModelProto
    samples: dict[str, Sample]
    tolerance: Tolerance = EXACT


def write_case(folder: Path, case: Case) -> None:
    folder.mkdir(parents=True)
    (folder / "model.onnx").write_bytes(case.model.SerializeToString())
    (folder / "tolerance.json").write_text(json.dumps(asdict(case.tolerance)))
    for sample_name, sample in case.samples.items():
        for side, tensors in (("inputs", sample.inputs), ("outputs", sample.outputs)):
            side_folder = folder / "samples" / sample_name / side
            side_folder.mkdir(parents=True)
            for name, array in tensors.items():
                np.save(side_folder / f"{name}.npy", np.asarray(array, order="C"))
