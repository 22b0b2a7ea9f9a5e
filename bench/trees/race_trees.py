"""Races tree ensembles against onnxruntime, from Python. See docs/classical.md."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import twinfer
import xgboost
from numpy.typing import NDArray
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn import datasets, ensemble

Array = NDArray[Any]

FEATURES = 30
TRAINED_ROWS = 5000
RACED_ROWS = 10_000
ROUNDS = 9
SINGLE_ROWS = 300


def models(rows: Array, classes: Array) -> Iterator[tuple[str, bytes]]:
    types = [("X", FloatTensorType([None, FEATURES]))]
    target = rows[:, 0] * rows[:, 1] + rows[:, 2:].sum(axis=1)
    exported: dict[str, Callable[[], Any]] = {
        "scikit-learn forest, 3 classes": lambda: to_onnx(
            ensemble.RandomForestClassifier(random_state=0).fit(rows, classes),
            rows[:1],
            options={"zipmap": False},
        ),
        "XGBoost, 3 classes": lambda: onnxmltools.convert_xgboost(
            xgboost.XGBClassifier(n_jobs=1).fit(rows, classes), initial_types=types
        ),
        "XGBoost regressor": lambda: onnxmltools.convert_xgboost(
            xgboost.XGBRegressor(n_jobs=1).fit(rows, target), initial_types=types
        ),
        "LightGBM, 2 classes": lambda: onnxmltools.convert_lightgbm(
            lightgbm.LGBMClassifier(n_jobs=1, verbose=-1).fit(rows, classes % 2),
            initial_types=types,
            zipmap=False,
        ),
    }
    for name, export in exported.items():
        yield name, export().SerializeToString()


def session_of(engine: Any, model: bytes, threads: int) -> Any:
    options = engine.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return engine.InferenceSession(model, options)


def seconds_each(run: Callable[..., object], batches: list[Array]) -> float:
    time.sleep(0.1)  # The other engine's threads stop spinning.
    run(None, {"X": batches[0]})
    start = time.perf_counter()
    for batch in batches:
        run(None, {"X": batch})
    return (time.perf_counter() - start) / len(batches)


def race(model: bytes, threads: int, batches: list[Array]) -> str:
    sessions = [session_of(engine, model, threads) for engine in (twinfer, onnxruntime)]
    scores = [session.run(None, {"X": batches[0]})[-1] for session in sessions]
    np.testing.assert_allclose(scores[0], scores[1], rtol=1e-4, atol=1e-4)
    rounds = [[seconds_each(session.run, batches) for session in sessions] for _ in range(ROUNDS)]
    ours, theirs = (statistics.median(times) * 1e6 for times in zip(*rounds, strict=True))
    return f"{ours:.1f} µs against {theirs:.1f}: {theirs / ours:.1f}×"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    arguments = parser.parse_args()
    rows, classes = datasets.make_classification(
        TRAINED_ROWS + RACED_ROWS, FEATURES, n_informative=20, n_classes=3, random_state=0
    )
    rows = rows.astype(np.float32)
    raced = rows[TRAINED_ROWS:]
    # Each call has another row, so that no branch predictor can learn the paths.
    singles = [raced[i : i + 1] for i in range(SINGLE_ROWS)]
    print(f"| Model | Threads | One row | {RACED_ROWS:,} rows |\n|---|---|---|---|")
    for name, model in models(rows[:TRAINED_ROWS], classes[:TRAINED_ROWS]):
        for threads in arguments.threads:
            results = [race(model, threads, batches) for batches in (singles, [raced])]
            print(f"| {name} | {threads} | {' | '.join(results)} |", flush=True)


if __name__ == "__main__":
    main()
