"""SmolLM2-135M-Instruct, as onnxruntime's builder of decoders writes it with 4-bit weights."""

import hashlib
import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

import onnx
from downloads import Downloads, HubFile
from greedy_decoding import decode_greedily
from model_folder import Onnxruntime, Sample, TrainedModel

_file = partial(
    HubFile, "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"
)
CONFIG = _file("config.json", "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a")
WEIGHTS = _file(
    "model.safetensors", "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"
)
TOKENIZER = _file(
    "tokenizer.json", "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"
)
TOKENIZER_CONFIG = _file(
    "tokenizer_config.json", "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df"
)

BUILDER = Path(__file__).with_name("decoders")
PROMPT = "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n"


def _built(downloads: Downloads) -> bytes:
    scripts = [(BUILDER / name).read_text() for name in ("builder.py", "requirements.txt")]
    recipe = hashlib.sha256(repr((CONFIG, WEIGHTS, scripts)).encode()).hexdigest()
    file = downloads.folder / "exported" / f"{recipe}.onnx"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            for part in CONFIG, WEIGHTS, TOKENIZER, TOKENIZER_CONFIG:
                Path(scratch, part.path).symlink_to(downloads.from_hub(part).resolve())
            output = Path(scratch, "model.onnx")
            script = (BUILDER / "python.sh", BUILDER / "builder.py")
            subprocess.run(["bash", *script, scratch, output], check=True)
            output.rename(file)
    return file.read_bytes()


def _bytes_of_products(model: onnx.ModelProto) -> int:
    products = [node for node in model.graph.node if node.op_type == "MatMulNBits"]
    names = {name for node in products for name in node.input}
    return sum(len(each.raw_data) for each in model.graph.initializer if each.name in names)


def _without_rounding(model: onnx.ModelProto) -> bytes:
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.i = 0
    return bytes(model.SerializeToString())


def prepare(downloads: Downloads, *, rounds_inputs: bool = True) -> TrainedModel:
    """The builder lets each product round its inputs to 8 bits."""
    config = json.loads(downloads.from_hub(CONFIG).read_text())
    model = onnx.load_from_string(_built(downloads))
    onnx_file = bytes(model.SerializeToString()) if rounds_inputs else _without_rounding(model)
    tokenizer = Tokenizer.from_file(str(downloads.from_hub(TOKENIZER)))
    decoding = decode_greedily(
        Onnxruntime(onnx_file),
        tokenizer.encode(PROMPT).ids,
        lambda cached, new: {"attention_mask": np.ones((1, cached + new), np.int64)},
        heads=config["num_key_value_heads"],
        limit=16,
        end_token=config["eos_token_id"],
    )
    return TrainedModel(
        onnx_file=onnx_file,
        samples={"prompt": Sample(decoding.steps[0]), "small": Sample(decoding.steps[1])},
        job={
            "decoding": decoding.to_json(),
            "answer": tokenizer.decode(decoding.tokens),
            "product_bytes": _bytes_of_products(model),
        },
    )
