"""Quantizes trained models with twinfer and with onnxruntime, and compares their errors."""

import argparse
import hashlib
import json
import logging
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import peer
from tasks import TASKS, UNSEEN, Outputs, Task

import onnx
from model_folder import Tensors

LARGEST_SIZE = 0.3
LARGEST_LOSS = 0.005  # Of accuracy.


@dataclass(frozen=True)
class Result:
    snr_db: float
    measure: str
    size: float  # As a share of the float file's.
    accuracy: float | None = None  # Where the inputs have labels.


def run(model: Path, inputs: list[Tensors]) -> Outputs:
    session = onnxruntime.InferenceSession(model)
    return [session.run(None, feeds)[0] for feeds in inputs]


def score(task: Task, model: Path, expected: Outputs) -> Result:
    actual = run(model, task.unseen)
    signal = sum(np.square(e, dtype=np.float64).sum() for e in expected)
    noise = sum(
        np.square(a - e, dtype=np.float64).sum() for a, e in zip(actual, expected, strict=True)
    )
    size = model.stat().st_size / task.model.stat().st_size
    snr_db = float(10 * np.log10(signal / noise))
    accuracy = None if task.labels is None else task.accuracy(actual)
    return Result(snr_db, task.measure(actual, expected), size, accuracy)


def score_twinfer(task: Task, expected: Outputs, command: list[str], scratch: Path) -> Result:
    samples, model = scratch / "samples", scratch / "twinfer.onnx"
    samples.mkdir()
    for index, sample in enumerate(task.samples):
        np.savez(samples / f"{index:03}.npz", allow_pickle=False, **sample)
    files = [str(task.model), "--samples", str(samples), "-o", str(model)]
    subprocess.run([*command, *files], check=True, stdout=subprocess.DEVNULL)
    onnx.checker.check_model(model, full_check=True)
    return score(task, model, expected)


def score_peer(task: Task, expected: Outputs, cache: Path, scratch: Path) -> dict[str, Result]:
    """Its calibrators take minutes, so results are kept while their inputs stay the same."""
    digest = hashlib.sha256(task.model.read_bytes() + onnxruntime.__version__.encode())
    for feeds in task.samples + task.unseen:
        digest.update(b"".join(tensor.tobytes() for tensor in feeds.values()))
    file = cache / "accuracy" / f"{digest.hexdigest()}.json"
    file.parent.mkdir(exist_ok=True)
    known = json.loads(file.read_text()) if file.exists() else {}
    prepared, model = scratch / "prepared.onnx", scratch / "peer.onnx"
    for name, quantize in peer.SETTINGS.items():
        if name in known:
            continue
        print(f"==> onnxruntime: {name}", file=sys.stderr)
        if not prepared.exists():
            peer.preprocess(task.model, prepared)
        quantize(prepared, task.samples, model)
        known[name] = asdict(score(task, model, expected))
        file.write_text(json.dumps(known))
    return {name: Result(**known[name]) for name in peer.SETTINGS}


def meets_targets(task: Task, expected: Outputs, ours: Result, theirs: dict[str, Result]) -> bool:
    if ours.accuracy is not None:
        return ours.accuracy >= task.accuracy(expected) - LARGEST_LOSS
    return ours.size <= LARGEST_SIZE and all(ours.snr_db >= each.snr_db for each in theirs.values())


def main() -> None:
    parser = argparse.ArgumentParser(prog="npm run bench:accuracy --", description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cli", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--models", nargs="+", choices=TASKS, default=list(TASKS))
    parser.epilog = "Any other option goes to `twinfer quantize`."
    arguments, options = parser.parse_known_args()
    logging.disable(logging.WARNING)

    rows, misses = [], []
    for name in arguments.models:
        print(f"==> {name}", file=sys.stderr)
        task = TASKS[name](arguments.cache)
        if len(task.unseen) < UNSEEN:
            raise SystemExit(f"error: {name} has only {len(task.unseen)} unseen inputs")
        expected = run(task.model, task.unseen)
        with tempfile.TemporaryDirectory() as scratch:
            theirs = score_peer(task, expected, arguments.cache, Path(scratch))
            command = [arguments.cli, "quantize", *options]
            ours = score_twinfer(task, expected, command, Path(scratch))
        results = {"twinfer": ours} | {f"onnxruntime: {key}": each for key, each in theirs.items()}
        for label, result in sorted(results.items(), key=lambda item: -item[1].snr_db):
            measure = result.measure
            if result.accuracy is not None:
                measure = f"accuracy {result.accuracy:.1%} (float {task.accuracy(expected):.1%})"
            figures = f"{result.snr_db:.1f} dB | {measure} | {result.size:.1%}"
            rows.append(f"| {name} | {label} | {figures} |")
        if not meets_targets(task, expected, ours, theirs):
            misses.append(name)

    print("| Model | Quantizer | Output SNR | Task | Size |\n|---|---|---|---|---|")
    print("\n".join(rows))
    if misses and not options:
        raise SystemExit(f"error: the default misses its targets on {misses}")


if __name__ == "__main__":
    main()
