"""Exports checkpoints that have no published ONNX file, as their users do: with Optimum."""

import hashlib
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from downloads import Downloads, HubFile

SCRIPT = Path(__file__).with_name("optimum.sh")
REQUIREMENTS = Path(__file__).with_name("optimum-requirements.txt")


def export(
    downloads: Downloads,
    config: dict[str, Any],
    weights: HubFile,
    task: str,
    *options: str,
    part: str = "model",
) -> bytes:
    """`part` is the file to take, of a model that is exported as several."""
    words = ["--task", task, *options]
    recipe = repr((config, weights, words, part, SCRIPT.read_text(), REQUIREMENTS.read_text()))
    exported = downloads.folder / "exported" / f"{hashlib.sha256(recipe.encode()).hexdigest()}.onnx"
    if not exported.exists():
        exported.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=exported.parent) as scratch:
            Path(scratch, "config.json").write_text(json.dumps(config))
            Path(scratch, weights.path).symlink_to(downloads.from_hub(weights).resolve())
            output = Path(scratch, "onnx")
            command = ["bash", str(SCRIPT), "--model", scratch, *words, str(output)]
            subprocess.run(command, check=True)
            (output / f"{part}.onnx").rename(exported)
    return exported.read_bytes()
