"""Links models into folders like the Hub's, as transformers.js reads them. Run by fetch.sh."""

import sys
from dataclasses import replace
from pathlib import Path

import distilgpt2
import minilm
import smollm2
import whisper
from downloads import Downloads, HubFile


def _beside(file: HubFile, hashes: dict[str, str]) -> list[HubFile]:
    return [file, *(replace(file, path=path, sha256=sha256) for path, sha256 in hashes.items())]


MINILM = _beside(
    minilm.TOKENIZER,
    {
        "config.json": "7135149f7cffa1a573466c6e4d8423ed73b62fd2332c575bf738a0d033f70df7",
        "tokenizer_config.json": "9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3",
    },
)
DISTILGPT2 = _beside(
    distilgpt2.TOKENIZER,
    {
        "tokenizer_config.json": "5e04eb606e3a1583530a42e36c2a6b6615c86f34fe77e44d9ddeb43ff940931f",
        "generation_config.json": (
            "b90eadacf585a743a30ea51e8b5c88b8d282a2a34dc0c7e556d0987cdbd68805"
        ),
    },
)


SMOLLM2 = [smollm2.CONFIG, smollm2.TOKENIZER, smollm2.TOKENIZER_CONFIG, smollm2.WEIGHTS]
WHISPER = _beside(
    whisper.DECODER,
    {
        "config.json": "2b2e4e519084e0ea028b19b153f95202735a971870d6844aa26e559edd292e94",
        "generation_config.json": (
            "68ac791fcb4999461a313472125042934656240ba1cba7d1c2627fcbb19ac24c"
        ),
    },
)


def _link(place: Path, target: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    place.unlink(missing_ok=True)
    place.symlink_to(target.resolve(strict=True))


def main(cache: Path) -> None:
    downloads = Downloads(cache / "downloads")
    # Each with the prepared model that it takes as onnx/model.onnx.
    models = {
        "minilm": ("minilm", [*MINILM, minilm.QUANTIZED]),
        "distilgpt2": ("distilgpt2", [*DISTILGPT2, distilgpt2.CONFIG]),
        "smollm2": ("smollm2-q4", SMOLLM2),
        "whisper": (None, [*WHISPER, whisper.ENCODER]),
    }
    for name, (prepared, files) in models.items():
        folder = cache / "hub" / name
        if prepared:
            _link(folder / "onnx/model.onnx", cache / "models" / prepared / "model.onnx")
        for file in files:
            _link(folder / file.path, downloads.from_hub(file))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
