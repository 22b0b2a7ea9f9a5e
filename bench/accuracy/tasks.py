"""Each model's calibration samples, its unseen inputs, and its task's own measure."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import skimage.data
import sklearn.datasets
from numpy.typing import NDArray
from PIL import Image
from tokenizers import Tokenizer

import minilm
import ppocr
from downloads import Downloads
from model_folder import Tensors
from pictures import fitted, imagenet_planes

SAMPLES = 32
UNSEEN = 200

Outputs = list[NDArray[np.float32]]


@dataclass(frozen=True)
class Task:
    model: Path
    samples: list[Tensors]
    unseen: list[Tensors]
    measure: Callable[[Outputs, Outputs], str]  # Of the quantized outputs, and the float ones.
    labels: NDArray[np.int64] | None = None  # Of the unseen inputs.

    def accuracy(self, outputs: Outputs) -> float:
        return float(np.mean(np.concatenate(outputs).argmax(axis=1) == self.labels))


def _split(model: Path, inputs: list[Tensors], measure: Callable[[Outputs, Outputs], str]) -> Task:
    return Task(model, inputs[:SAMPLES], inputs[SAMPLES : SAMPLES + UNSEEN], measure)


def _top1_agreement(actual: Outputs, expected: Outputs) -> str:
    agreement = np.mean([a.argmax() == e.argmax() for a, e in zip(actual, expected, strict=True)])
    return f"top-1 agreement {agreement:.1%}"


def _classification(name: str, cache: Path) -> Task:
    random = np.random.default_rng(0)
    photos = [
        skimage.data.astronaut(),
        skimage.data.camera(),
        skimage.data.chelsea(),
        skimage.data.coffee(),
        skimage.data.coins(),
        skimage.data.rocket(),
        skimage.data.stereo_motorcycle()[0],
    ]

    def crop(photo: NDArray[np.uint8]) -> Tensors:
        height, width = (int(size * random.uniform(0.5, 1)) for size in photo.shape[:2])
        top = random.integers(photo.shape[0] - height + 1)
        left = random.integers(photo.shape[1] - width + 1)
        part = photo[top : top + height, left : left + width][:, :: random.choice([-1, 1])]
        return {"image": np.ascontiguousarray(imagenet_planes(fitted(part, 224, 224))[np.newaxis])}

    crops = [crop(photos[index % len(photos)]) for index in range(SAMPLES + UNSEEN)]
    return _split(cache / "models" / name / "model.onnx", crops, _top1_agreement)


def _edit_distance(a: list[int], b: list[int]) -> int:
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, start=1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def _character_errors(actual: Outputs, expected: Outputs) -> str:
    def read(output: NDArray[np.float32]) -> list[int]:
        return [int(index) for index, _ in groupby(output[0].argmax(axis=1)) if index != 0]

    errors = sum(_edit_distance(read(a), read(e)) for a, e in zip(actual, expected, strict=True))
    return f"character errors {errors / sum(len(read(e)) for e in expected):.2%}"


def _recognition(cache: Path) -> Task:
    random = np.random.default_rng(0)
    page = Image.fromarray(skimage.data.page())
    lines = [ppocr.TITLE, *ppocr.PARAGRAPH]
    size = (ppocr.BENCH_WIDTH, ppocr.LINE_HEIGHT)

    def crop(line: ppocr.Line) -> Tensors:
        left, top, right, bottom = map(float, line.box)
        top, bottom = top + random.uniform(-1, 1), bottom + random.uniform(-1, 1)
        width = (bottom - top) * size[0] / size[1] * random.uniform(0.85, 1.15)
        start = random.uniform(left, right - width)
        part = page.resize(size, Image.Resampling.BICUBIC, (start, top, start + width, bottom))
        return {"x": np.tile(np.asarray(part, np.float32) / 127.5 - 1, (1, 3, 1, 1))}

    crops = [crop(lines[index % len(lines)]) for index in range(SAMPLES + UNSEEN)]
    return _split(cache / "models/ppocr-rec/model.onnx", crops, _character_errors)


def _cosine(actual: Outputs, expected: Outputs) -> str:
    a, e = (np.concatenate(outputs).mean(axis=1) for outputs in (actual, expected))
    cosines = np.sum(a * e, axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(e, axis=1)
    return f"cosine {cosines.mean():.5f}"


def _embedding(cache: Path) -> Task:
    """Passages of one length, since onnxruntime's histogram calibrators need that."""
    length = 24
    tokenizer = Tokenizer.from_file(str(Downloads(cache / "downloads").from_hub(minilm.TOKENIZER)))
    tokenizer.no_padding()
    tokenizer.enable_truncation(length)
    descriptions = sorted((Path(sklearn.datasets.__file__).parent / "descr").glob("*.rst"))
    words = re.findall(r"[A-Za-z]+[,.]?", " ".join(file.read_text() for file in descriptions))
    step = length - 2  # No word has less than one token, and two tokens mark the ends.
    passages = [" ".join(words[i : i + step]) for i in range(0, len(words) - step, step)]
    order = np.random.default_rng(0).permutation(len(passages))
    rows = [np.array([tokenizer.encode(passages[index]).ids], np.int64) for index in order]
    inputs: list[Tensors] = [
        {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        for ids in rows
    ]
    return _split(cache / "models/minilm/model.onnx", inputs, _cosine)


def _digits(_cache: Path) -> Task:
    held_out = 360  # As in examples/digits/train.py.
    digits = sklearn.datasets.load_digits()
    inputs: list[Tensors] = [
        {"image": (image[None, None] / 16).astype(np.float32)} for image in digits.images
    ]
    model = Path(__file__).parents[2] / "examples/digits/digits.onnx"
    return Task(
        model, inputs[:SAMPLES], inputs[-held_out:], _top1_agreement, digits.target[-held_out:]
    )


TASKS: dict[str, Callable[[Path], Task]] = {
    "digits": _digits,
    "resnet18": partial(_classification, "resnet18"),
    "resnet50": partial(_classification, "resnet50"),
    "ppocr-rec": _recognition,
    "minilm": _embedding,
}
