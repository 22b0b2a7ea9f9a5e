"""DistilGPT-2, exported with a key-value cache, and in float16."""

import json
from functools import partial

import numpy as np
from tokenizers import Tokenizer

import half_precision
from downloads import Downloads, HubFile
from greedy_decoding import decode_greedily
from model_folder import Onnxruntime, Sample, Tensors, TrainedModel
from optimum_export import export

_file = partial(HubFile, "distilbert/distilgpt2", "2290a62682d06624634c1f46a6ad5be0f47f38aa")
CONFIG = _file("config.json", "4ec5947c1d59fee6212cdf3b0ec1a53eac02092554c5ff0a733488cbd2c64f3a")
WEIGHTS = _file(
    "model.safetensors", "e1ff18884359fe8beb795a5f414feb85a6ce3d929ad019c0d958c039d2b94a1b"
)
TOKENIZER = _file(
    "tokenizer.json", "8414cab924d8b9b33013f0d221c5862f365ee9be39c5c2bfae8a5a9e970478a6"
)

PROMPT = "The lighthouse keeper opened the door and"


def _mask_and_positions(cached: int, new: int) -> Tensors:
    return {
        "attention_mask": np.ones((1, cached + new), np.int64),
        "position_ids": np.arange(cached, cached + new, dtype=np.int64)[np.newaxis],
    }


def prepare(downloads: Downloads) -> TrainedModel:
    config = json.loads(downloads.from_hub(CONFIG).read_text())
    onnx_file = export(downloads, config, WEIGHTS, "text-generation-with-past")
    tokenizer = Tokenizer.from_file(str(downloads.from_hub(TOKENIZER)))
    prompt = tokenizer.encode(PROMPT).ids
    end_token = config["eos_token_id"]
    decoding = decode_greedily(
        Onnxruntime(onnx_file), prompt, _mask_and_positions, heads=12, limit=32, end_token=end_token
    )
    return TrainedModel(
        onnx_file=onnx_file,
        samples={"prompt": Sample(decoding.steps[0]), "small": Sample(decoding.steps[1])},
        job={"decoding": decoding.to_json()},
    )


def prepare_float16(downloads: Downloads) -> TrainedModel:
    """At opset 14, which has no operator for a norm, and without a cache."""
    config = json.loads(downloads.from_hub(CONFIG).read_text())
    onnx_file = export(downloads, config, WEIGHTS, "text-generation", "--opset", "14")
    prompt = Tokenizer.from_file(str(downloads.from_hub(TOKENIZER))).encode(PROMPT).ids
    inputs = {"input_ids": np.array([prompt]), **_mask_and_positions(0, len(prompt))}
    return half_precision.converted(onnx_file, inputs)
