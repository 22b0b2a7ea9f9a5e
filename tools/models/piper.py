"""Piper's LJ Speech voice."""

import json
from functools import partial

import numpy as np

from downloads import Downloads, HubFile
from model_folder import Sample, Tensors, TrainedModel

_file = partial(HubFile, "rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413")
MODEL = _file(
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22",
)
CONFIG = _file(
    f"{MODEL.path}.json", "141d612cc0a95ed7efc1ca936b845c2364967f2e9217c5dbfcf69fc4d6c65860"
)

# The phonemes are model-written.
WORD_PHONEMES = "nˈəʊ"
SENTENCE = "the weather is nice today"
SENTENCE_PHONEMES = "ðə wˈɛðəɹ ɪz nˈaɪs tədˈeɪ."


def prepare(downloads: Downloads) -> TrainedModel:
    config = json.loads(downloads.from_hub(CONFIG).read_text())
    usual = [config["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]
    # Each engine has its own random numbers, so two agree only when those are scaled away.
    noiseless = [0.0, 1.0, 0.0]

    def inputs(phonemes: str, scales: list[float]) -> Tensors:
        symbols = "_".join(f"^{phonemes}$")  # A start, an end, and padding between every two.
        ids = [number for symbol in symbols for number in config["phoneme_id_map"][symbol]]
        return {
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array(scales, np.float32),
        }

    return TrainedModel(
        onnx_file=downloads.from_hub(MODEL).read_bytes(),
        samples={
            "small": Sample(inputs(WORD_PHONEMES, noiseless)),
            "sentence": Sample(inputs(SENTENCE_PHONEMES, noiseless)),
            "random": Sample(inputs(WORD_PHONEMES, usual)),
        },
        job={
            **inputs(SENTENCE_PHONEMES, usual),
            "speech": {"text": SENTENCE, "sampleRate": config["audio"]["sample_rate"]},
        },
    )
