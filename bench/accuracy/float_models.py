"""The float models that only this benchmark needs, exported once into the cache."""

import json
import subprocess
from pathlib import Path

import smollm2
from downloads import SETUP_SCRIPT, Downloads, HubFile
from optimum_export import REQUIREMENTS, export

EFFICIENTNET = HubFile(
    "timm/efficientnet_b0.ra_in1k",
    "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
    "model.safetensors",
    "d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd",
)


def _place(cache: Path, name: str) -> Path:
    (cache / "accuracy").mkdir(exist_ok=True)
    return cache / "accuracy" / f"{name}.onnx"


def efficientnet_b0(cache: Path) -> Path:
    file = _place(cache, "efficientnet-b0")
    if not file.exists():
        weights = Downloads(cache / "downloads").from_hub(EFFICIENTNET)
        python = 'source "$0" && "$(pytorch_environment "$1")/bin/python" -B "${@:2}"'
        script, partial = Path(__file__).with_name("timm_export.py"), file.with_suffix(".part")
        words: list[str | Path] = [script, "efficientnet_b0", weights, partial]
        subprocess.run(["bash", "-c", python, SETUP_SCRIPT, REQUIREMENTS, *words], check=True)
        partial.rename(file)
    return file


def smollm2_135m(cache: Path) -> Path:
    file = _place(cache, "smollm2")
    if not file.exists():
        downloads = Downloads(cache / "downloads")
        config = json.loads(downloads.from_hub(smollm2.CONFIG).read_text())
        partial = file.with_suffix(".part")
        task = "text-generation-with-past"
        partial.write_bytes(export(downloads, config, smollm2.WEIGHTS, task))
        partial.rename(file)
    return file
