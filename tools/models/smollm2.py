"""SmolLM2-135M-Instruct with 4-bit weights and GroupQueryAttention.

The graph is written here around the published weights, in the operators that onnxruntime's own
builder of decoders uses.
"""

import json
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import onnx
from downloads import Downloads, HubFile
from greedy_decoding import HEAD_SIZE, PAST, decode_greedily
from model_folder import Onnxruntime, Sample, Tensors, TrainedModel
from onnx import TensorProto, helper, numpy_helper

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

PROMPT = "<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n"
BLOCK_SIZE = 32
POSITIONS = 2048
MICROSOFT = "com.microsoft"


def _in_four_bits(rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Packed fields and scales. The weight of a block that is furthest from zero becomes -8."""
    blocks = rows.astype(np.float32).reshape(len(rows), -1, BLOCK_SIZE)
    scales = np.take_along_axis(blocks, np.abs(blocks).argmax(2, keepdims=True), 2) / -8
    fields = (np.rint(blocks / scales).clip(-8, 7) + 8).astype(np.uint8)
    return fields[..., ::2] | fields[..., 1::2] << 4, scales[..., 0]


class _Decoder:
    def __init__(self, config: dict[str, Any], weights: Tensors) -> None:
        self.config = config
        self.weights = weights
        self.graph = onnx.GraphProto(name="smollm2")

    def constant(self, name: str, array: NDArray[Any]) -> str:
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def add(self, op: str, name: str, inputs: list[str], **attributes: Any) -> str:
        return self.add_with_outputs(op, [name], inputs, **attributes)[0]

    def add_with_outputs(
        self, op: str, outputs: list[str], inputs: list[str], **attributes: Any
    ) -> list[str]:
        self.graph.node.append(helper.make_node(op, inputs, outputs, outputs[0], **attributes))
        return outputs

    def quantized(self, name: str) -> list[str]:
        fields, scales = _in_four_bits(self.weights[f"{name}.weight"])
        return [self.constant(f"{name}.fields", fields), self.constant(f"{name}.scales", scales)]

    def product(self, name: str, inputs: list[str], shape: tuple[int, ...]) -> str:
        sizes = {"N": shape[0], "K": shape[1], "block_size": BLOCK_SIZE}
        return self.add("MatMulNBits", name, inputs, domain=MICROSOFT, bits=4, **sizes)

    def linear(self, x: str, name: str) -> str:
        return self.product(name, [x, *self.quantized(name)], self.weights[f"{name}.weight"].shape)

    def normalize(self, x: str, branch: str | None, name: str) -> tuple[str, str]:
        """Adds the branch to `x`. Gives the sum normalized, and as it is."""
        gain = self.constant(f"{name}.weight", self.weights[f"{name}.weight"].astype(np.float32))
        epsilon = self.config["rms_norm_eps"]
        if branch is None:
            return self.add("SimplifiedLayerNormalization", name, [x, gain], epsilon=epsilon), x
        outputs = [name, "", "", f"{name}.sum"]
        op = "SkipSimplifiedLayerNormalization"
        self.add_with_outputs(op, outputs, [x, branch, gain], domain=MICROSOFT, epsilon=epsilon)
        return name, outputs[3]

    def attention(self, x: str, layer: int, shared_inputs: list[str]) -> str:
        name = f"model.layers.{layer}.self_attn"
        key_heads = self.config["num_key_value_heads"]
        past = [f"{PAST}{layer}.{part}" for part in ("key", "value")]
        present = [each.replace(PAST, "present.") for each in past]
        for values, names, length in (
            (self.graph.input, past, "past"),
            (self.graph.output, present, "total"),
        ):
            shape = ["batch", key_heads, length, HEAD_SIZE]
            values.extend(helper.make_tensor_value_info(n, TensorProto.FLOAT, shape) for n in names)
        self.add_with_outputs(
            "GroupQueryAttention",
            [name, *present],
            [*(self.linear(x, f"{name}.{part}_proj") for part in "qkv"), *past, *shared_inputs],
            domain=MICROSOFT,
            num_heads=self.config["num_attention_heads"],
            kv_num_heads=key_heads,
            scale=HEAD_SIZE**-0.5,
            do_rotary=1,
        )
        return self.linear(name, f"{name}.o_proj")

    def feed_forward(self, x: str, name: str) -> str:
        gate, up = self.linear(x, f"{name}.gate_proj"), self.linear(x, f"{name}.up_proj")
        gate = self.add("Mul", f"{name}.silu", [gate, self.add("Sigmoid", f"{name}.gate", [gate])])
        return self.linear(self.add("Mul", f"{name}.gated", [gate, up]), f"{name}.down_proj")

    def shared_attention_inputs(self) -> list[str]:
        axes = self.constant("axes", np.array([1], np.int64))
        one = self.constant("one", np.array(1, np.int64))
        counts = self.add("ReduceSum", "counts", ["attention_mask", axes], keepdims=0)
        total = self.add("Gather", "total", [self.add("Shape", "sizes", ["attention_mask"]), one])
        lengths = self.add("Sub", "last_keys", [counts, one]), total
        rates = self.config["rope_theta"] ** (-np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)
        angles = np.outer(np.arange(POSITIONS), rates)
        return [
            *(self.add("Cast", f"{each}.int32", [each], to=TensorProto.INT32) for each in lengths),
            self.constant("cosines", np.cos(angles).astype(np.float32)),
            self.constant("sines", np.sin(angles).astype(np.float32)),
        ]

    def write(self) -> bytes:
        declare = helper.make_tensor_value_info
        self.graph.input.append(declare("input_ids", TensorProto.INT64, ["batch", "new"]))
        self.graph.input.append(declare("attention_mask", TensorProto.INT64, ["batch", "total"]))
        self.graph.output.append(declare("logits", TensorProto.FLOAT, None))
        shared_inputs = self.shared_attention_inputs()

        # The embeddings are also the weights of the last product.
        fields, scales = self.quantized("model.embed_tokens")
        table = self.add("Flatten", "table", [fields])
        layout = {"domain": MICROSOFT, "bits": 4, "block_size": BLOCK_SIZE}
        x = self.add("GatherBlockQuantized", "embeddings", [table, "input_ids", scales], **layout)
        branch = None
        for layer in range(self.config["num_hidden_layers"]):
            name = f"model.layers.{layer}"
            y, x = self.normalize(x, branch, f"{name}.input_layernorm")
            branch = self.attention(y, layer, shared_inputs)
            y, x = self.normalize(x, branch, f"{name}.post_attention_layernorm")
            branch = self.feed_forward(y, f"{name}.mlp")
        y, _ = self.normalize(x, branch, "model.norm")
        self.product("logits", [y, fields, scales], self.weights["model.embed_tokens.weight"].shape)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        model = helper.make_model(self.graph, opset_imports=opsets, ir_version=10)
        return bytes(model.SerializeToString())


def prepare(downloads: Downloads) -> TrainedModel:
    config = json.loads(downloads.from_hub(CONFIG).read_text())
    onnx_file = _Decoder(config, load_file(downloads.from_hub(WEIGHTS))).write()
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
        job={"decoding": decoding.to_json(), "answer": tokenizer.decode(decoding.tokens)},
    )
