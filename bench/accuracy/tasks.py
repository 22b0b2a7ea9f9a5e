"""Each model's calibration samples, its unseen inputs, and its task's own measure."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import float_models
import numpy as np
import skimage.data
import sklearn.datasets
from numpy.typing import NDArray
from PIL import Image
from tokenizers import Tokenizer

import distilgpt2
import minilm
import onnx
import ppocr
import smollm2
from downloads import Downloads, HubFile
from model_folder import Tensors
from pictures import fitted, imagenet_planes

SAMPLES = 32
UNSEEN = 200

Outputs = list[NDArray[np.float32]]


@dataclass(frozen=True)
class Measure:
    of: Callable[[Outputs, Outputs], float]  # The quantized outputs, and the float ones.
    template: str


@dataclass(frozen=True)
class Task:
    model: Path
    samples: list[Tensors]
    unseen: list[Tensors]
    measure: Measure


def _split(model: Path, inputs: list[Tensors], measure: Measure, unseen: int = UNSEEN) -> Task:
    if len(inputs) < SAMPLES + unseen:
        raise SystemExit(f"error: {model} has only {len(inputs)} inputs")
    return Task(model, inputs[:SAMPLES], inputs[SAMPLES : SAMPLES + unseen], measure)


def _top1_agreement(actual: Outputs, expected: Outputs) -> float:
    return float(np.mean([a.argmax() == e.argmax() for a, e in zip(actual, expected, strict=True)]))


def _classification(model: Path) -> Task:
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
    return _split(model, crops, Measure(_top1_agreement, "{:.1%} top-1 agreement"))


def _edit_distance(a: list[int], b: list[int]) -> int:
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, start=1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j] + (x != y), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def _character_errors(actual: Outputs, expected: Outputs) -> float:
    def read(output: NDArray[np.float32]) -> list[int]:
        return [int(index) for index, _ in groupby(output[0].argmax(axis=1)) if index != 0]

    errors = sum(_edit_distance(read(a), read(e)) for a, e in zip(actual, expected, strict=True))
    return errors / sum(len(read(e)) for e in expected)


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
    measure = Measure(_character_errors, "{:.2%} character errors")
    return _split(cache / "models/ppocr-rec/model.onnx", crops, measure)


def _overlap(actual: Outputs, expected: Outputs) -> float:
    """Of the pixels that are text, at PaddleOCR's threshold."""
    a, e = (np.concatenate(outputs) > 0.3 for outputs in (actual, expected))
    return float(np.sum(a & e) / np.sum(a | e))


def _detection(cache: Path) -> Task:
    random, unseen = np.random.default_rng(0), 50
    page = skimage.data.page()

    def crop() -> Tensors:
        height, width = (int(size * random.uniform(0.7, 1)) for size in page.shape)
        top = random.integers(page.shape[0] - height + 1)
        left = random.integers(page.shape[1] - width + 1)
        part = fitted(page[top : top + height, left : left + width], 256, 512)
        return {"x": np.ascontiguousarray(imagenet_planes(part)[np.newaxis])}

    crops = [crop() for _ in range(SAMPLES + unseen)]
    measure = Measure(_overlap, "{:.3f} IoU of the text")
    return _split(cache / "models/ppocr-det/model.onnx", crops, measure, unseen)


def _prose() -> list[str]:
    descriptions = sorted((Path(sklearn.datasets.__file__).parent / "descr").glob("*.rst"))
    return re.findall(r"[A-Za-z]+[,.]?", " ".join(file.read_text() for file in descriptions))


def _cosine(actual: Outputs, expected: Outputs) -> float:
    a, e = (np.concatenate(outputs).mean(axis=1) for outputs in (actual, expected))
    cosines = np.sum(a * e, axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(e, axis=1)
    return float(cosines.mean())


def _embedding(cache: Path) -> Task:
    """Passages of one length, since onnxruntime's histogram calibrators need that."""
    length = 24
    tokenizer = Tokenizer.from_file(str(Downloads(cache / "downloads").from_hub(minilm.TOKENIZER)))
    tokenizer.no_padding()
    tokenizer.enable_truncation(length)
    words = _prose()
    step = length - 2  # No word has less than one token, and two tokens mark the ends.
    passages = [" ".join(words[i : i + step]) for i in range(0, len(words) - step, step)]
    order = np.random.default_rng(0).permutation(len(passages))
    rows = [np.array([tokenizer.encode(passages[index]).ids], np.int64) for index in order]
    inputs: list[Tensors] = [
        {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        for ids in rows
    ]
    return _split(cache / "models/minilm/model.onnx", inputs, Measure(_cosine, "{:.4f} cosine"))


def _language(model: Path, tokens: HubFile, cache: Path) -> Task:
    """Passages of 128 tokens, each with an empty cache."""
    length, unseen = 128, 16
    tokenizer = Tokenizer.from_file(str(Downloads(cache / "downloads").from_hub(tokens)))
    ids = np.array(tokenizer.encode(" ".join(_prose())).ids, np.int64)
    passages = ids[: len(ids) // length * length].reshape(-1, 1, length)
    shared: Tensors = {
        "attention_mask": np.ones((1, length), np.int64),
        "position_ids": np.arange(length, dtype=np.int64)[np.newaxis],
    }
    for each in onnx.load(model).graph.input:
        if each.name.startswith("past"):
            _, heads, _, width = (dim.dim_value for dim in each.type.tensor_type.shape.dim)
            shared[each.name] = np.zeros((1, heads, 0, width), np.float32)
    passages = np.random.default_rng(0).permutation(passages)

    def surprise(outputs: Outputs) -> float:
        total = 0.0
        for (logits,), (passage,) in zip(outputs, passages[SAMPLES:], strict=False):
            shifted = logits[:-1] - logits[:-1].max(axis=1, keepdims=True)
            chosen = shifted[np.arange(length - 1), passage[1:]]
            total += np.mean(np.log(np.exp(shifted).sum(axis=1)) - chosen)
        return total / len(outputs)

    def perplexity_ratio(actual: Outputs, expected: Outputs) -> float:
        return float(np.exp(surprise(actual) - surprise(expected)))

    inputs = [{"input_ids": passage, **shared} for passage in passages]
    return _split(model, inputs, Measure(perplexity_ratio, "{:.3f} times the perplexity"), unseen)


def _digits(_cache: Path) -> Task:
    held_out = 360  # As in examples/digits/train.py.
    digits = sklearn.datasets.load_digits()
    inputs: list[Tensors] = [
        {"image": (image[None, None] / 16).astype(np.float32)} for image in digits.images
    ]
    model = Path(__file__).parents[2] / "examples/digits/digits.onnx"

    def accuracy(outputs: Outputs) -> float:
        return float(np.mean(np.concatenate(outputs).argmax(axis=1) == digits.target[-held_out:]))

    measure = Measure(lambda a, e: accuracy(a) - accuracy(e), "{:+.1%} accuracy")
    return Task(model, inputs[:SAMPLES], inputs[-held_out:], measure)


TASKS: dict[str, Callable[[Path], Task]] = {
    "digits": _digits,
    "resnet18": lambda cache: _classification(cache / "models/resnet18/model.onnx"),
    "resnet50": lambda cache: _classification(cache / "models/resnet50/model.onnx"),
    "efficientnet-b0": lambda cache: _classification(float_models.efficientnet_b0(cache)),
    "ppocr-det": _detection,
    "ppocr-rec": _recognition,
    "minilm": _embedding,
    "distilgpt2": lambda cache: _language(
        cache / "models/distilgpt2/model.onnx", distilgpt2.TOKENIZER, cache
    ),
    "smollm2": lambda cache: _language(float_models.smollm2_135m(cache), smollm2.TOKENIZER, cache),
}
