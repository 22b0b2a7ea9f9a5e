"""Greedy decoding in onnxruntime, for decoders with a key-value cache as Optimum exports them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from model_folder import Onnxruntime, Tensors

PAST = "past_key_values."
HEAD_SIZE = 64


@dataclass(frozen=True)
class Decoding:
    prompt: list[int]
    end_token: int
    limit: int
    empty_cache_shape: tuple[int, ...]
    tokens: list[int]
    steps: list[Tensors]  # The inputs of each run.

    def to_json(self) -> dict[str, object]:
        return {
            "prompt": self.prompt,
            "endToken": self.end_token,
            "limit": self.limit,
            "emptyCacheShape": self.empty_cache_shape,
            "tokens": self.tokens,
        }


def decode_greedily(
    decoder: Onnxruntime,
    prompt: list[int],
    other_inputs: Callable[[int, int], Tensors],
    *,
    heads: int,
    limit: int,
    end_token: int,
) -> Decoding:
    """`other_inputs` takes the number of tokens in the cache, and of new ones."""
    empty = np.zeros((1, heads, 0, HEAD_SIZE), np.float32)
    cache: Tensors = {name: empty for name in decoder.input_names if name.startswith(PAST)}
    decoding = Decoding(prompt, end_token, limit, empty.shape, tokens=[], steps=[])
    cached, new = 0, prompt
    while len(decoding.tokens) < limit:
        inputs = {"input_ids": np.array([new], np.int64), **cache, **other_inputs(cached, len(new))}
        decoding.steps.append(inputs)
        outputs = decoder.run(inputs)
        cached, new = cached + len(new), [int(outputs["logits"][0, -1].argmax())]
        if new == [end_token]:
            break
        decoding.tokens.extend(new)
        for name in cache:
            present = outputs[name.replace(PAST, "present.")]
            if present.size:  # Cross-attention's keys and values come from the first run alone.
                cache[name] = present
    return decoding


def token_texts(tokenizer: Tokenizer) -> list[str]:
    singles = [[token] for token in range(tokenizer.get_vocab_size())]
    return list(tokenizer.decode_batch(singles))
