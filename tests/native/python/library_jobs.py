"""Does one library's job, unmodified, on whatever is named onnxruntime. Prints a line of JSON."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime

MODELS = Path(sys.argv[2])


def rapidocr():
    from rapidocr import RapidOCR

    page = np.load(MODELS / "ppocr-det/job/page.npy")
    result = RapidOCR()(page)
    return list(result.txts), list(result.scores)


def piper():
    from huggingface_hub import hf_hub_download

    from piper import PiperVoice, SynthesisConfig

    config = hf_hub_download(
        "rhasspy/piper-voices",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx.json",
        revision="787e2bde51f316fdd6727dbe37b765f37c766413",
    )
    voice = PiperVoice.load(MODELS / "piper/model.onnx", config)
    [chunk] = voice.synthesize("Good morning.", SynthesisConfig(noise_scale=0, noise_w_scale=0))
    return chunk.phonemes, chunk.audio_float_array.tolist()


def fastembed():
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 384)
    vectors = TextEmbedding(name).embed(["A cat sleeps.", "The market fell sharply on Monday."])
    return [name], np.concatenate(list(vectors)).tolist()


def magika():
    from magika import Magika

    root = Path(__file__).parents[3]
    results = Magika().identify_paths([root / "README.md", root / "package.json", Path(__file__)])
    return [str(each.output.label) for each in results], [each.score for each in results]


def silero_vad():
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    model = load_silero_vad(onnx=True)
    sound = torch.from_numpy(np.load(MODELS / "silero-v5/job/frames.npy")[..., -512:].ravel())
    return get_speech_timestamps(sound, model), model.audio_forward(sound, 16000)[0].tolist()


answers, numbers = globals()[sys.argv[1]]()
engine = onnxruntime.InferenceSession.__module__.partition(".")[0]
print(json.dumps({"engine": engine, "answers": answers, "numbers": numbers}))
