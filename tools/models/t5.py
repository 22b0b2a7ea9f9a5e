"""T5-small's encoder in float16. The squares in its norms are far beyond that type's range."""

import json
from functools import partial

import numpy as np
from tokenizers import Tokenizer

import half_precision
from downloads import Downloads, HubFile
from model_folder import TrainedModel
from optimum_export import export

_file = partial(HubFile, "google-t5/t5-small", "df1b051c49625cf57a3d0d8d3863ed4d13564fe4")
CONFIG = _file("config.json", "530e25060e3a8d5f7b0fcf53bfea9f3601165161f3b1914676e98d97cf07bcf1")
WEIGHTS = _file(
    "model.safetensors", "bd944e5f1b3ad9b70dd9d00010a517059e19265671076b8b0a4a58d9491842bc"
)
TOKENIZER = _file(
    "tokenizer.json", "d2acde0d8d71dd30a711834b07781b9c89feaac33fd332f60507699282740066"
)

PROMPT = "translate English to German: The lighthouse keeper opened the door."


def prepare_float16(downloads: Downloads) -> TrainedModel:
    config = json.loads(downloads.from_hub(CONFIG).read_text())
    encoder = export(downloads, config, WEIGHTS, "text2text-generation", part="encoder_model")
    ids = np.array([Tokenizer.from_file(str(downloads.from_hub(TOKENIZER))).encode(PROMPT).ids])
    return half_precision.converted(
        encoder, {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    )
