"""Usage: write_gguf.py CHECKPOINT FILE

Writes a Llama checkpoint of bfloat16, with tied embeddings, for llama-bench. Every matrix is Q4_0.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np


def main(checkpoint: Path, file: Path) -> None:
    config = json.loads((checkpoint / "config.json").read_text())
    partial = file.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")

    # NumPy has no bfloat16, so the safetensors package cannot read these.
    contents = (checkpoint / "model.safetensors").read_bytes()
    start = 8 + int.from_bytes(contents[:8], "little")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, entry in json.loads(contents[8:start]).items():
        if not (new_name := names.get_name(name, try_suffixes=[".weight"])):
            continue
        first, end = entry["data_offsets"]
        halves = np.frombuffer(contents[start + first : start + end], np.uint16)
        floats = (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
        kind = gguf.GGMLQuantizationType["Q4_0" if floats.ndim == 2 else "F32"]
        writer.add_tensor(new_name, gguf.quantize(floats, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(file)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
