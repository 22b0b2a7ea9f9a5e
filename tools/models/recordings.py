"""A LibriVox reading of Sense and Sensibility, with CMU Sphinx's transcripts."""

import wave
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from downloads import DebianFile, Downloads

SAMPLE_RATE = 16000


@dataclass(frozen=True)
class Recording:
    number: str
    sha256: str
    transcript: str

    def read(self, downloads: Downloads) -> NDArray[np.float32]:
        folder = "/usr/share/pocketsphinx/test/data/librivox"
        path = f"{folder}/sense_and_sensibility_01_austen_64kb-{self.number}.wav"
        file = downloads.from_debian(DebianFile("pocketsphinx-testdata", path, self.sha256))
        with wave.open(str(file)) as sound:
            samples = np.frombuffer(sound.readframes(sound.getnframes()), "<i2")
        return samples.astype(np.float32) / np.float32(32768)


YOUNG_MAN = Recording(
    "0880",
    "fbec491ef00ee734a67f0ee318e98c51c157b479e1629ff4f4426861ecac0414",
    "he was not an ill disposed young man",
)
AMIABLE = Recording(
    "0930",
    "954adbf0b56ac8a148cbe77b39ca18d76b5f2a1e1f405565bd786ce3e68a68b7",
    "he might even have been made amiable himself",
)
