"""Quantizes trained models, and runs each result in twinfer and in onnxruntime."""

import argparse
import hashlib
import json
import logging
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import peer
from runners import Run, in_onnxruntime, in_twinfer, save_inputs
from tasks import TASKS, Outputs, Task

import onnx
from recipes import RECIPES, Recipe

LARGEST_GAP_DB = 1  # Between the engines.


@dataclass(frozen=True)
class Score:
    snr_db: float
    measure: float


@dataclass(frozen=True)
class Result:
    recipe: Recipe
    template: str
    verdict: str
    size: float  # As a share of the float file's.
    scores: list[Score]  # In twinfer, and in onnxruntime.
    speedups: list[float]  # Over the float model, in the same engine.
    peers: dict[str, Score]

    def meets_targets(self) -> bool:
        recipe, (here, there) = self.recipe, self.scores
        return (
            self.size <= recipe.largest_size
            and all(recipe.least <= each.measure <= recipe.most for each in self.scores)
            and there.snr_db >= here.snr_db - LARGEST_GAP_DB
            and all(there.snr_db >= each.snr_db for each in self.peers.values())
        )

    def __str__(self) -> str:
        def shown(score: Score) -> str:
            return f"{score.snr_db:.1f} dB, {self.template.format(score.measure)}"

        cells = [self.recipe.model, str(self.recipe), self.verdict, f"{self.size:.1%}"]
        for score, speedup in zip(self.scores, self.speedups, strict=True):
            cells += [shown(score), f"{speedup:.2f}"]
        best = max(self.peers, key=lambda name: self.peers[name].snr_db, default=None)
        cells.append(f"{shown(self.peers[best])} ({best})" if best else "")
        return f"| {' | '.join(cells)} |"


def score(task: Task, actual: Outputs, expected: Outputs) -> Score:
    signal = sum(np.square(e).sum(dtype=np.float64) for e in expected)
    noise = sum(
        np.square(a - e).sum(dtype=np.float64) for a, e in zip(actual, expected, strict=True)
    )
    return Score(float(10 * np.log10(signal / noise)), task.measure.of(actual, expected))


def score_peer(task: Task, expected: Outputs, cache: Path, scratch: Path) -> dict[str, Score]:
    """Its calibrators take minutes, so results are kept while their inputs stay the same."""
    digest = hashlib.sha256(task.model.read_bytes() + onnxruntime.__version__.encode())
    for feeds in task.samples + task.unseen:
        digest.update(b"".join(tensor.tobytes() for tensor in feeds.values()))
    file = cache / "accuracy" / f"scores-{digest.hexdigest()}.json"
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
        known[name] = asdict(score(task, in_onnxruntime(model, task.unseen).outputs, expected))
        file.write_text(json.dumps(known))
    return {name: Score(**known[name]) for name in peer.SETTINGS}


def try_recipes(
    name: str, arguments: argparse.Namespace, options: list[str], scratch: Path
) -> Iterator[Result]:
    task = TASKS[name](arguments.cache)
    samples = save_inputs(task.samples, scratch / "samples")
    unseen = save_inputs(task.unseen, scratch / "unseen")

    def in_both(model: Path) -> list[Run]:
        return [in_twinfer(arguments.cli, model, unseen), in_onnxruntime(model, task.unseen)]

    floats = in_both(task.model)
    expected = floats[1].outputs
    for recipe in (each for each in RECIPES if each.model == name):
        print(f"==> {name}: {recipe}", file=sys.stderr)
        model = scratch / "twinfer.onnx"
        command = [arguments.cli, "quantize", task.model, "-o", model, "--json", "--quiet"]
        command += ["--samples", samples] if recipe.has_samples else []
        command += [] if "--mode" in options else ["--mode", recipe.mode]
        report = json.loads(subprocess.check_output([*command, *options]))
        onnx.checker.check_model(model, full_check=True)
        runs = in_both(model)
        races = recipe.races_peer and not arguments.no_peer
        yield Result(
            recipe,
            task.measure.template,
            report["verdict"],
            report["bytes"] / report["source_bytes"],
            [score(task, run.outputs, expected) for run in runs],
            [a.milliseconds / b.milliseconds for a, b in zip(floats, runs, strict=True)],
            score_peer(task, expected, arguments.cache, scratch) if races else {},
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="npm run bench:accuracy --", description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cli", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--models", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--no-peer", action="store_true", help="skip onnxruntime's quantizer")
    parser.epilog = "Any other option goes to `twinfer quantize`."
    arguments, options = parser.parse_known_args()
    logging.disable(logging.WARNING)

    results: list[Result] = []
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as scratch:
            results += try_recipes(name, arguments, options, Path(scratch))

    engines = "In twinfer | Speed-up | In onnxruntime | Speed-up"
    print(f"| Model | Mode | Verdict | Size | {engines} | onnxruntime's quantizer |")
    print("|---" * 9 + "|", *results, sep="\n")
    if int8 := [each.speedups for each in results if each.recipe.mode == "automatic"]:
        here, there = map(statistics.geometric_mean, zip(*int8, strict=True))
        print(f"\nMean speed-up of the default: {here:.2f} in twinfer, {there:.2f} in onnxruntime")
    misses = [
        f"{each.recipe.model} ({each.recipe})" for each in results if not each.meets_targets()
    ]
    if misses and not options:
        raise SystemExit(f"error: these miss their targets: {', '.join(misses)}")


if __name__ == "__main__":
    main()
