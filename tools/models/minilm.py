"""all-MiniLM-L6-v2, with sentences that pair up by meaning rather than by words."""

from dataclasses import replace

import numpy as np
from tokenizers import Tokenizer

from downloads import Downloads, HubFile
from model_folder import Sample, Tensors, TrainedModel

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MODEL = HubFile(
    REPOSITORY,
    REVISION,
    "onnx/model.onnx",
    "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
)
QUANTIZED = HubFile(
    REPOSITORY,
    REVISION,
    "onnx/model_quantized.onnx",
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
)
TOKENIZER = HubFile(
    REPOSITORY,
    REVISION,
    "tokenizer.json",
    "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
)

BENCH_TOKENS = 128

# Sentence to topic. These are model-written and model-labelled.
SHORT_SENTENCES = {
    "A kitten sleeps on the sofa.": "cat",
    "Shares fell sharply.": "markets",
    "My cat is napping.": "cat",
    "The stock market crashed today.": "markets",
}
LONG_SENTENCES = {
    "Simmer the onions in butter until they are soft, then stir in the rice.": "cooking",
    "The telescope found a planet in orbit around a distant red star.": "astronomy",
    "Our striker scored twice in the second half.": "football",
    "A good risotto needs hot broth, added a ladle at a time, and some patience.": "cooking",
    "Astronomers have discovered another world outside the solar system.": "astronomy",
    "They won the match thanks to two late goals.": "football",
}


def _tokenize(tokenizer: Tokenizer, sentences: list[str]) -> Tensors:
    rows = tokenizer.encode_batch(sentences)
    return {
        "input_ids": np.array([row.ids for row in rows], np.int64),
        "attention_mask": np.array([row.attention_mask for row in rows], np.int64),
        "token_type_ids": np.array([row.type_ids for row in rows], np.int64),
    }


def prepare(downloads: Downloads) -> TrainedModel:
    tokenizer = Tokenizer.from_file(str(downloads.from_hub(TOKENIZER)))
    tokenizer.enable_padding()  # To the longest row.
    tokenizer.enable_truncation(BENCH_TOKENS)

    def sample(topics: dict[str, str]) -> Sample:
        return Sample(_tokenize(tokenizer, list(topics)), list(topics.values()))

    batch = sample(LONG_SENTENCES)
    return TrainedModel(
        onnx_file=downloads.from_hub(MODEL).read_bytes(),
        bench_inputs=_tokenize(tokenizer, [" ".join(2 * list(LONG_SENTENCES))]),
        samples={"small": sample(SHORT_SENTENCES), "batch": batch, "row": batch.row(1)},
    )


def prepare_quantized(downloads: Downloads) -> TrainedModel:
    """Each product takes one range for the whole batch, so a row alone gives other numbers."""
    model = prepare(downloads)
    del model.samples["row"]
    return replace(model, onnx_file=downloads.from_hub(QUANTIZED).read_bytes())
