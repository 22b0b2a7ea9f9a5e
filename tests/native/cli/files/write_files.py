"""Writes the files beside it as users' tools do, with what those tools read from them.

It needs the packages of tools/models/requirements.txt, scikit-learn, and the program sox.
"""

import io
import re
import subprocess
import wave
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps
from scipy.io import wavfile
from sklearn.datasets import load_digits

import onnx

FOLDER = Path(__file__).parent


def write_arrays() -> None:
    a = np.arange(1, 7, dtype=np.float32).reshape(2, 3)
    b = np.arange(7, 13, dtype=np.float32).reshape(3, 2)
    np.savez(FOLDER / "plain.npz", b=b, a=a, note="not an input")
    np.savez_compressed(FOLDER / "compressed.npz", a=np.asfortranarray(a), b=b.astype(">f4"))
    np.savez(FOLDER / "unnamed.npz", a, b)
    onnx.save_tensor(onnx.numpy_helper.from_array(a), FOLDER / "a.pb")


def resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """With the edge repeated. Left to itself, Pillow would narrow its filter there."""
    margin = 8
    padded = np.pad(image, [(margin, margin), (margin, margin), (0, 0)], mode="edge")
    box = (margin, margin, margin + image.width, margin + image.height)
    return Image.fromarray(padded).resize(size, Image.Resampling.BILINEAR, box)


def write_images() -> None:
    y, x = np.mgrid[:18, :24]
    planes = [128 + 100 * np.sin(x / 4), 20 + 12 * y, 128 + 90 * np.cos((x + 2 * y) / 7)]
    image = Image.fromarray(np.stack(planes, axis=-1).astype(np.uint8))
    image.save(FOLDER / "colour.png")
    image.convert("RGBA").save(FOLDER / "alpha.png")
    image.convert("P").save(FOLDER / "palette.png")
    image.convert("L").save(FOLDER / "grey.png")
    image.save(FOLDER / "baseline.jpg", quality=90)
    image.save(FOLDER / "progressive.jpg", quality=90, progressive=True, subsampling=0)

    for path in [*FOLDER.glob("*.png"), *FOLDER.glob("*.jpg")]:
        if path.stem != "alpha":
            np.save(path.with_suffix(".npy"), Image.open(path).convert("RGB"))
    np.save(FOLDER / "shrunk.npy", resized(image, (10, 5)))
    np.save(FOLDER / "grown.npy", resized(image, (31, 20)))
    np.save(FOLDER / "cropped.npy", resized(image.crop((6, 3, 18, 15)), (6, 6)))


def write_turned_photo() -> None:
    """With how Pillow shows it for each of the eight orientations that it could have."""
    image = Image.open(FOLDER / "grey.png").crop((0, 0, 5, 3))
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "camera"
    shown = []
    for orientation in range(1, 9):
        exif[ExifTags.Base.Orientation] = orientation
        image.save(FOLDER / "turned.jpeg", exif=exif)
        shown.append(np.ravel(ImageOps.exif_transpose(Image.open(FOLDER / "turned.jpeg"))))
    np.save(FOLDER / "turned.npy", shown)


def write_other_images() -> None:
    """In images/, each beside the pixels that Pillow shows."""
    folder = FOLDER / "images"
    folder.mkdir(exist_ok=True)
    image = Image.open(FOLDER / "colour.png").crop((0, 0, 19, 11))
    turn = Image.Exif()
    turn[ExifTags.Base.Orientation] = 6
    image.save(folder / "lossy.webp")
    image.save(folder / "lossless.webp", lossless=True)
    image.save(folder / "turned.webp", lossless=True, exif=turn)
    image.save(folder / "animated.webp", save_all=True, append_images=[ImageOps.invert(image)])
    image.save(folder / "turned.png", exif=turn)
    image.convert("1").save(folder / "one_bit.png")
    image.save(folder / "colour.bmp")
    image.convert("P").save(folder / "palette.bmp")
    image.convert("CMYK").save(folder / "cmyk.jpg")
    # A webcam leaves out the usual Huffman tables, and pads its frames.
    frame = io.BytesIO()
    image.save(frame, "JPEG", subsampling=1)
    bare = re.sub(rb"\xff\xc4.*?(?=\xff\xda)", b"", frame.getvalue(), count=1, flags=re.DOTALL)
    (folder / "webcam.jpg").write_bytes(bare[:-2] + bytes(9) + bare[-2:] + bytes(20))

    for path in [path for path in folder.iterdir() if path.suffix != ".npy"]:
        np.save(f"{path}.npy", ImageOps.exif_transpose(Image.open(path)).convert("RGB"))


def write_other_recordings() -> None:
    """In sounds/, each beside the mean of the channels that sox reads from it."""
    folder = FOLDER / "sounds"
    folder.mkdir(exist_ok=True)
    encodings = {
        "alaw.wav": "-e a-law",
        "mulaw.wav": "-e mu-law",
        "ima_adpcm.wav": "-e ima-adpcm",
        "ms_adpcm.wav": "-e ms-adpcm",
        "big_endian.wav": "-b 16 -B",
        "stereo_16.flac": "-b 16 -c 2",
        "mono_24.flac": "-b 24",
    }
    for name, words in encodings.items():
        path = folder / name
        write = f"sox -R -r 16000 -c 2 -n -c 1 {words} {path} synth 300s sine 440 sine 1300 vol 0.8"
        subprocess.run(write.split(), check=True)
        read = subprocess.run(["sox", path, "-t", "f64", "-"], check=True, capture_output=True)
        frames = np.frombuffer(read.stdout).reshape(-1, 2 if "stereo" in name else 1)
        np.save(f"{path}.npy", frames.mean(axis=1).astype(np.float32))


def write_recordings() -> None:
    """Each holds -1, -0.5, 0 and 0.75."""
    sound = np.array([-1, -0.5, 0, 0.75])
    wavfile.write(FOLDER / "uint8.wav", 8000, (sound * 128 + 128).astype(np.uint8))
    wavfile.write(FOLDER / "int16.wav", 8000, (sound * 2**15).astype(np.int16))
    wavfile.write(FOLDER / "int32.wav", 8000, (sound * 2**31).astype(np.int32))
    wavfile.write(FOLDER / "float64.wav", 8000, sound)
    stereo = np.stack([sound - 0.125, sound + 0.125], axis=1)
    wavfile.write(FOLDER / "stereo_float32.wav", 8000, stereo.astype(np.float32))
    with wave.open(str(FOLDER / "int24.wav"), "wb") as file:
        file.setparams((1, 3, 8000, 0, "NONE", ""))
        file.writeframes(b"".join(int(x * 2**23).to_bytes(3, "little", signed=True) for x in sound))


def write_digits() -> None:
    """100 that the example was trained on, then the 360 held out: 64 pixels of 0 to 16 and a label.

    They are E. Alpaydin and C. Kaynak's; see examples/digits/README.md.
    """
    rows = np.column_stack(load_digits(return_X_y=True)).astype(np.uint8)
    np.save(FOLDER / "digits.npy", np.concatenate([rows[:100], rows[-360:]]))


if __name__ == "__main__":
    write_arrays()
    write_images()
    write_turned_photo()
    write_other_images()
    write_recordings()
    write_other_recordings()
    write_digits()
