"""Usage: write_corpus.py FOLDER

Has onnxruntime's builder write each family in each form. A model's folder gets two samples, a
prompt and the next step, with onnxruntime's outputs. The builder lets each 4-bit product round its
inputs to 8 bits, so such a model also gets a twin that may not. onnxruntime rounds to float16 after
each node, which a norm can magnify, so it runs such a file in float32.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

# isort: split
import onnxruntime
from builder import build
from configurations import FAMILIES, SIZES, VOCABULARY, WINDOWED
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers import PreTrainedTokenizerFast

import onnx

Tensors = dict[str, NDArray[Any]]

# The builder writes float16 activations only for a GPU, but onnxruntime runs them on a CPU too.
FORMS = {"int4": ("int4", "cpu"), "int4-fp16": ("int4", "webgpu"), "fp16": ("fp16", "webgpu")}
PROMPT_LENGTH = 21
TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


def save_checkpoint(family: str, folder: Path) -> None:
    torch.manual_seed(0)
    FAMILIES[family]().save_pretrained(folder)
    words = WordLevel({str(token): token for token in range(VOCABULARY)}, unk_token="0")
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(words), eos_token="2")
    tokenizer.save_pretrained(folder)


def token_inputs(session: Any, tokens: NDArray[Any], cached: int) -> Tensors:
    total = cached + len(tokens)
    inputs = {"input_ids": tokens[None], "attention_mask": np.ones((1, total), np.int64)}
    for each in session.get_inputs():
        if each.name == "position_ids":
            shape = [size if isinstance(size, int) else 1 for size in each.shape[:-1]]
            inputs[each.name] = np.tile(np.arange(cached, total), [*shape, 1])
    return inputs


def empty_state(declared: Any) -> NDArray[Any]:
    def size_of(size: int | str) -> int:
        if isinstance(size, int):
            return size
        if "sliding" in size:
            return int(WINDOWED["sliding_window"])
        return 1 if "batch" in size else 0 if "sequence" in size else int(SIZES["head_dim"])

    return np.zeros([size_of(size) for size in declared.shape], TYPES[declared.type])


def write_unrounded(folder: Path) -> Path:
    model = onnx.load(folder / "model.onnx")
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.i = 0
    twin = folder.with_name(f"{folder.name}-unrounded")
    twin.mkdir(exist_ok=True)
    onnx.save(model, twin / "model.onnx")
    return twin


def in_float32(model: onnx.ModelProto) -> bytes:
    half, single = onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT
    graph = model.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in [*graph.initializer, *(attribute.t for attribute in attributes)]:
        if tensor.data_type == half:
            elements = onnx.numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(onnx.numpy_helper.from_array(elements, tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == half:
            attribute.i = single
    for value in [*graph.input, *graph.output, *graph.value_info]:
        if value.type.tensor_type.elem_type == half:
            value.type.tensor_type.elem_type = single
    return bytes(model.SerializeToString())


def write_samples(folder: Path) -> None:
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    widened = onnxruntime.InferenceSession(in_float32(onnx.load(folder / "model.onnx")))
    types = [TYPES[output.type] for output in session.get_outputs()]
    names = [output.name for output in session.get_outputs()]
    tokens = np.random.default_rng(0).integers(3, VOCABULARY, PROMPT_LENGTH + 1)
    pasts = [each for each in session.get_inputs() if each.name.startswith("past")]
    state = {each.name: empty_state(each) for each in pasts}
    for sample, first, end in ("prompt", 0, PROMPT_LENGTH), ("step", PROMPT_LENGTH, len(tokens)):
        inputs = token_inputs(session, tokens[first:end], first) | state
        floats = {name: inputs[name].astype(np.float32) for name in state}
        results = zip(names, widened.run(names, inputs | floats), types, strict=True)
        outputs = {name: result.astype(type_) for name, result, type_ in results}
        for side, tensors in ("inputs", inputs), ("outputs", outputs):
            (folder / "samples" / sample / side).mkdir(parents=True, exist_ok=True)
            for name, tensor in tensors.items():
                np.save(folder / "samples" / sample / side / f"{name}.npy", tensor)
        state = {name: outputs["present" + name[name.index(".") :]] for name in state}


def main(corpus: Path) -> None:
    for family in FAMILIES:
        with tempfile.TemporaryDirectory() as scratch:
            save_checkpoint(family, Path(scratch))
            for form, (precision, provider) in FORMS.items():
                # The builder's float16 Gemma mixes types in a way that onnxruntime refuses.
                if family.startswith("gemma") and form != "int4":
                    continue
                folder = corpus / f"{family}-{form}"
                build(Path(scratch), folder / "model.onnx", precision, provider)
                write_samples(folder)
                if precision == "int4":
                    write_samples(write_unrounded(folder))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
