"""Writes a folder for each trained model. Run it through fetch.sh."""

import argparse
import hashlib
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import blazeface
import detr
import distilgpt2
import kokoro
import magika
import minilm
import mobilenet
import piper
import ppocr
import resnet
import silero
import smollm2
import t5
import whisper
from downloads import Downloads
from model_folder import TrainedModel, write_model_folder

MODELS: dict[str, Callable[[Downloads], TrainedModel]] = {
    "minilm": minilm.prepare,
    "minilm-int8": minilm.prepare_quantized,
    "resnet18": partial(resnet.prepare, resnet.RESNET18),
    "resnet50": partial(resnet.prepare, resnet.RESNET50),
    "mobilenet-v3": mobilenet.prepare,
    "ppocr-det": ppocr.prepare_detection,
    "ppocr-cls": ppocr.prepare_direction,
    "ppocr-rec": ppocr.prepare_recognition,
    "silero-v4": partial(silero.prepare, silero.V4),
    "silero-v5": partial(silero.prepare, silero.V5),
    "blazeface": blazeface.prepare,
    "magika": magika.prepare,
    "piper": piper.prepare,
    "kokoro": kokoro.prepare,
    "whisper-features": whisper.prepare_features,
    "whisper-encoder": whisper.prepare_encoder,
    "whisper-decoder": whisper.prepare_decoder,
    "distilgpt2": distilgpt2.prepare,
    "distilgpt2-fp16": distilgpt2.prepare_float16,
    "t5-encoder-fp16": t5.prepare_float16,
    "smollm2-q4": smollm2.prepare,
    "smollm2-q4-unrounded": partial(smollm2.prepare, rounds_inputs=False),
    "detr": detr.prepare,
}


def _digest_of_recipes() -> str:
    files = sorted(file for file in Path(__file__).parent.iterdir() if file.is_file())
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(prog="fetch.sh", description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="holds downloads and models")
    parser.add_argument("models", nargs="*", metavar="MODEL", help="default: all")
    arguments = parser.parse_args()
    for name in arguments.models:
        if name not in MODELS:
            parser.error(f"no model {name!r}: choose among {', '.join(MODELS)}")

    downloads = Downloads(arguments.cache / "downloads")
    digest = _digest_of_recipes()
    for name in arguments.models or MODELS:
        folder = arguments.cache / "models" / name
        stamp = folder / ".complete"
        if not stamp.exists() or stamp.read_text() != digest:
            print(f"==> Preparing {name}", file=sys.stderr)
            write_model_folder(folder, MODELS[name](downloads))
            stamp.write_text(digest)


if __name__ == "__main__":
    main()
