"""Whisper tiny as transformers.js runs it: an encoder, and a decoder with an If on its cache."""

from functools import partial

import numpy as np
from tokenizers import Tokenizer

import onnx
from downloads import Downloads, HubFile
from greedy_decoding import decode_greedily, token_texts
from log_mel import log_mel_model
from model_folder import Onnxruntime, Sample, Tensors, TrainedModel
from recordings import AMIABLE, SAMPLE_RATE

_file = partial(HubFile, "Xenova/whisper-tiny", "5332fcc35e32a33b86612b9a57a89be7906102b1")
ENCODER = _file(
    "onnx/encoder_model.onnx", "39e81b6c86a5b2b4beda1bb3145486a769d594801f780a66cad1ae72c7ad2c5e"
)
DECODER = _file(
    "onnx/decoder_model_merged.onnx",
    "b81258b0e8acdbedce92eb901d18f1c189b2d6f3d8668261d65117d423f9a5b9",
)
TOKENIZER = _file(
    "tokenizer.json", "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566"
)

PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
STATES = "last_hidden_state"
SPOKEN_STATES = 170  # Of 1,500; the rest stand for the padding after the recording.


def prepare_features(downloads: Downloads) -> TrainedModel:
    audio = AMIABLE.read(downloads)[np.newaxis]
    sound = {"audio": audio, "sample_rate": np.array([SAMPLE_RATE], np.float32)}
    return TrainedModel(onnx_file=log_mel_model(), samples={"small": Sample(sound)})


def _run(model: TrainedModel) -> Tensors:
    return Onnxruntime(model.onnx_file).run(model.samples["small"].inputs)


def prepare_encoder(downloads: Downloads) -> TrainedModel:
    published = downloads.from_hub(ENCODER).read_bytes()
    # Its other outputs are 216 MB of attention weights, too much to collect from every target.
    model = onnx.load_from_string(published)
    del model.graph.output[1:]
    return TrainedModel(
        onnx_file=model.SerializeToString(),
        samples={"small": Sample(_run(prepare_features(downloads)))},
        job={"published": published},
    )


def prepare_decoder(downloads: Downloads) -> TrainedModel:
    onnx_file = downloads.from_hub(DECODER).read_bytes()
    tokenizer = Tokenizer.from_file(str(downloads.from_hub(TOKENIZER)))
    prompt = [tokenizer.token_to_id(token) for token in PROMPT]
    end_token = tokenizer.token_to_id("<|endoftext|>")
    decode = partial(decode_greedily, Onnxruntime(onnx_file), prompt, heads=6, end_token=end_token)
    states = _run(prepare_encoder(downloads))[STATES]

    def other_inputs(heard: int, cached: int, _new: int) -> Tensors:
        return {
            "encoder_hidden_states": states[:, :heard],
            "use_cache_branch": np.array([cached > 0]),
        }

    first, second = decode(partial(other_inputs, SPOKEN_STATES), limit=2).steps
    return TrainedModel(
        onnx_file=onnx_file,
        samples={"prompt": Sample(first), "small": Sample(second)},
        classes=token_texts(tokenizer),
        job={
            "decoding": decode(partial(other_inputs, states.shape[1]), limit=40).to_json(),
            "transcript": AMIABLE.transcript,
        },
    )
