"""Runs and times a model in each engine, on one thread."""

import json
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from tasks import Outputs

from model_folder import Tensors

TIMED_RUNS = 10


@dataclass(frozen=True)
class Run:
    outputs: Outputs  # The first output, for each input.
    milliseconds: float  # The best of several, for the first input.


def save_inputs(inputs: list[Tensors], folder: Path) -> Path:
    folder.mkdir()
    for index, feeds in enumerate(inputs):
        np.savez(folder / f"{index:03}.npz", allow_pickle=False, **feeds)
    return folder


def in_onnxruntime(model: Path, inputs: list[Tensors]) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # Errors only.
    session = onnxruntime.InferenceSession(model, options)
    outputs = [session.run(None, feeds)[0] for feeds in inputs]

    def seconds() -> float:
        start = time.perf_counter()
        session.run(None, inputs[0])
        return time.perf_counter() - start

    return Run(outputs, 1000 * min(seconds() for _ in range(TIMED_RUNS)))


def in_twinfer(cli: str, model: Path, inputs: Path) -> Run:
    """`inputs` is a folder from `save_inputs`."""
    written = inputs.with_name("outputs")
    words = [str(model), "--threads", "1", "--json", "--input"]
    ran = subprocess.check_output([cli, "run", *words, inputs, "--output-dir", written, "--quiet"])
    outputs = [np.load(each["outputs"][0]["file"]) for each in json.loads(ran)["results"]]
    shutil.rmtree(written)
    timed = [cli, "bench", *words, str(inputs / "000.npz"), "--runs", str(TIMED_RUNS)]
    return Run(outputs, json.loads(subprocess.check_output(timed))["best_ms"])
