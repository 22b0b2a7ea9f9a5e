"""Writes photos and a recording as users have them, and a YOLO with onnxruntime's answer."""

import json
import sys
import wave
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

import ppocr
from downloads import Downloads, PureWheel
from model_folder import Onnxruntime
from recordings import SAMPLE_RATE, YOUNG_MAN

# A third party's YOLOv8n with faces among its classes, as Ultralytics exports it. For tests only.
YOLO = PureWheel(
    "nudenet", "3.4.2", "5937dbd84e5d8e5de038f08ffea5a1bb50a08475776bf2b4795914ce0eaf0331"
)
YOLO_SIDE = 320


def _best_box(model: bytes, photo: Image.Image) -> dict[str, float]:
    """Of a photo that is wider than it is high, in its own pixels."""
    factor = YOLO_SIDE / photo.width
    height = round(photo.height * factor)
    margin = (YOLO_SIDE - height) // 2
    canvas = Image.new("RGB", (YOLO_SIDE, YOLO_SIDE), (114, 114, 114))
    canvas.paste(photo.resize((YOLO_SIDE, height), Image.Resampling.BILINEAR), (0, margin))
    pixels = np.asarray(canvas, np.float32).transpose(2, 0, 1)[np.newaxis] / np.float32(255)
    rows = Onnxruntime(model).run({"images": pixels})["output0"][0].T
    best = rows[rows[:, 4:].max(axis=1).argmax()]
    centre, half = (best[:2] - [0, margin]) / factor, best[2:4] / factor / 2
    corners = [*(centre - half).tolist(), *(centre + half).tolist()]
    box = dict(zip(["left", "top", "right", "bottom"], corners, strict=True))
    return {**box, "class": int(best[4:].argmax()), "score": float(best[4:].max())}


def main() -> None:
    cache = Path(sys.argv[1])
    downloads = Downloads(cache / "downloads")
    folder = cache / "recipes"
    folder.mkdir(exist_ok=True)

    portrait = Image.fromarray(skimage.data.astronaut()[:360])
    portrait.save(folder / "portrait.jpg", quality=92)
    Image.fromarray(skimage.data.stereo_motorcycle()[0]).save(folder / "motorcycle.webp")
    page = Image.fromarray(skimage.data.page())
    page.save(folder / "page.png")
    page.crop(ppocr.TITLE.box).save(folder / "line.png")
    (folder / "keys.txt").write_bytes(downloads.from_npm(ppocr.PACKAGE, "assets/ppocr_keys_v1.txt"))

    yolo = downloads.from_pypi(YOLO, "nudenet/320n.onnx")
    (folder / "yolo.onnx").write_bytes(yolo)
    best = _best_box(yolo, Image.open(folder / "portrait.jpg"))
    (folder / "yolo_box.json").write_text(json.dumps(best))

    # A second of silence on each side, in stereo at a compact disc's rate.
    padded = np.pad(YOUNG_MAN.read(downloads), SAMPLE_RATE)
    length = len(padded) * 44100 // SAMPLE_RATE
    sound = np.fft.irfft(np.fft.rfft(padded), length) * length / len(padded)
    with wave.open(str(folder / "speech.wav"), "wb") as file:
        file.setparams((2, 2, 44100, 0, "NONE", ""))
        file.writeframes(np.round(np.repeat(sound, 2) * 32767).astype("<i2").tobytes())


if __name__ == "__main__":
    main()
