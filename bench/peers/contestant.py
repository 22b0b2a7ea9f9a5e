"""Runs a model in one of the engines that have a Python package, for the race.

It writes the outputs as INDEX.npy, and prints a JSON line that names them. Then it answers each
line of input, a number of milliseconds, with the least time of a run in so long.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import onnx

Tensors = dict[str, NDArray[Any]]
# An engine's version, and a function that runs the model once.
Loaded = tuple[str, Callable[[], list[NDArray[Any]]]]


def _twinfer(model: Path, inputs: Tensors, outputs: list[str], threads: int) -> Loaded:
    import twinfer

    session = twinfer.InferenceSession(model, twinfer.SessionOptions(intra_op_num_threads=threads))
    return f"Python, {session.arithmetic}", lambda: session.run(outputs, inputs)


def _onnxruntime(model: Path, inputs: Tensors, outputs: list[str], threads: int) -> Loaded:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options)
    return onnxruntime.__version__, lambda: session.run(outputs, inputs)


def _openvino(model: Path, inputs: Tensors, outputs: list[str], threads: int) -> Loaded:
    import openvino

    core = openvino.Core()
    network = core.read_model(model)
    network.reshape({name: list(array.shape) for name, array in inputs.items()})
    # On a CPU that has bfloat16 it would otherwise compute in that.
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(network, "CPU", settings).create_infer_request()

    def run() -> list[NDArray[Any]]:
        results = request.infer(inputs, share_inputs=True, share_outputs=True)
        return [results[name] for name in outputs]

    return openvino.__version__.split("-")[0], run


def _mnn(
    model: Path, inputs: Tensors, outputs: list[str], threads: int, precision: int = 0
) -> Loaded:
    import _tools
    import MNN

    converted = "model.mnn"
    _tools.mnnconvert(["", "-f", "ONNX", "--modelFile", str(model), "--MNNModel", converted])
    settings = {"backend": 0, "numThread": threads, "precision": precision}
    runtime = MNN.nn.create_runtime_manager((settings,))
    module = MNN.nn.load_module_from_file(converted, list(inputs), outputs, runtime_manager=runtime)

    def variable(array: NDArray[Any]) -> Any:
        is_float = array.dtype.kind == "f"
        elements = np.ascontiguousarray(array, np.float32 if is_float else np.int32)
        kind = MNN.expr.float if is_float else MNN.expr.int
        return MNN.expr.const(elements, list(array.shape), MNN.expr.NCHW, kind)

    feeds = [variable(array) for array in inputs.values()]
    held: list[Any] = []  # An array that is read points into its variable.

    def run() -> list[NDArray[Any]]:
        held[:] = [MNN.expr.convert(each, MNN.expr.NCHW) for each in module.forward(feeds)]
        return [each.read() for each in held]

    return MNN.version(), run


Load = Callable[[Path, Tensors, list[str], int], Loaded]
ENGINES: dict[str, Load] = {
    "twinfer": _twinfer,
    "onnxruntime": _onnxruntime,
    "OpenVINO": _openvino,
    "MNN": _mnn,
}
# MNN's `Precision_Low` is float16, where the CPU has it.
HALF_ENGINES: dict[str, Load] = ENGINES | {"MNN": partial(_mnn, precision=2)}


def _best_in(run: Callable[[], object], milliseconds: float) -> float:
    best = float("inf")
    end = time.perf_counter() + milliseconds / 1000
    while (start := time.perf_counter()) < end or best == float("inf"):
        run()
        best = min(best, time.perf_counter() - start)
    return 1000 * best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", action="store_true", help="let MNN compute in float16")
    parser.add_argument("engine", choices=ENGINES)
    parser.add_argument("model", type=Path)
    parser.add_argument("threads", type=int)
    parser.add_argument("inputs", nargs="*", metavar="NAME FILE")
    arguments = parser.parse_args()
    # The engines print as they please, so the replies get standard output to themselves.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    inputs = dict(zip(arguments.inputs[::2], map(np.load, arguments.inputs[1::2]), strict=True))
    graph = onnx.load(arguments.model, load_external_data=False).graph
    outputs = [output.name for output in graph.output]
    load = (HALF_ENGINES if arguments.half else ENGINES)[arguments.engine]
    version, run = load(arguments.model, inputs, outputs, arguments.threads)
    for index, array in enumerate(run()):
        np.save(f"{index}.npy", np.asarray(array, order="C"))
    print(json.dumps({"version": version, "outputs": outputs}), file=replies)
    for line in sys.stdin:
        print(_best_in(run, float(line)), file=replies)


if __name__ == "__main__":
    main()
