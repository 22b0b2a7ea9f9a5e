"""Quantizes the source models with the CLI, and prints as JSON what ONNX's own tools make of them.

Usage: check_files.py CLI FOLDER
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

import onnx
from source_models import Source, sources

SETTINGS = [
    "--mode automatic",
    "--mode static_int8",
    "--mode static_int8 --schema symmetric_with_uint8 --calibration min_max",
    "--mode static_int8 --schema power_of_two",
    "--mode dynamic_int8",
    "--mode weights_4bit",
]
SAMPLES = 16
UNSEEN = 8

Floats = NDArray[np.float32]


def run(model: Path, inputs: Floats, optimizes: bool) -> list[Floats]:
    """Each output, for all the inputs."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimizes:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    runs = [session.run(None, {"x": x}) for x in inputs]
    return [np.stack(output) for output in zip(*runs, strict=True)]


def snr_db(actual: Floats, expected: Floats) -> float:
    signal = np.square(expected, dtype=np.float64).sum()
    return float(10 * np.log10(signal / np.square(actual - expected, dtype=np.float64).sum()))


def described(model: onnx.ModelProto) -> list[object]:
    graph = model.graph
    texts = [model.producer_name, model.doc_string, graph.name]
    return [*texts, *model.metadata_props, *graph.input, *graph.output]


def check(source: Source, cli: str, folder: Path) -> list[dict[str, object]]:
    original, quantized, samples = folder / "float.onnx", folder / "result.onnx", folder / "samples"
    samples.mkdir(parents=True)
    inputs = np.random.default_rng(0).uniform(-1, 1, (SAMPLES + UNSEEN, *source.shape))
    inputs, unseen = np.split(inputs.astype(source.dtype), [SAMPLES])
    for index, x in enumerate(inputs):
        np.save(samples / f"{index}.npy", x)
    onnx.save(source.model, original, save_as_external_data=True, size_threshold=256)
    expected, *others = run(original, unseen, optimizes=False)

    findings: list[dict[str, object]] = []
    for setting in SETTINGS:
        command = [cli, "quantize", str(original), "--samples", str(samples), "-o", str(quantized)]
        report = json.loads(
            subprocess.check_output([*command, "--quiet", "--json", *setting.split()])
        )
        model = onnx.load(quantized)
        onnx.checker.check_model(model, full_check=True)
        fused, *_ = run(quantized, unseen, optimizes=True)
        actual, *kept = run(quantized, unseen, optimizes=False)
        findings.append(
            {
                "model": source.name,
                "setting": setting,
                "snr": min(snr_db(actual, expected), snr_db(fused, expected)),
                "forms": sorted({f"{each['op']}: {each['form']}" for each in report["layers"]}),
                "changedOutputs": [
                    output.name
                    for output, a, b in zip(model.graph.output[1:], kept, others, strict=True)
                    if not np.array_equal(a, b)
                ],
                "keepsDescription": described(model) == described(source.model),
                "opsets": [source.model.opset_import[0].version, model.opset_import[0].version],
            }
        )
    return findings


def main() -> None:
    cli, folder = sys.argv[1:]
    onnxruntime.set_default_logger_severity(3)
    lists = [check(source, cli, Path(folder) / source.name) for source in sources()]
    print(json.dumps([finding for findings in lists for finding in findings]))


if __name__ == "__main__":
    main()
