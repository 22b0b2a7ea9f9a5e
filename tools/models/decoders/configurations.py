"""Small configurations of today's language models, for seeded weights."""

from collections.abc import Callable
from typing import Any

import transformers

VOCABULARY = 256
SIZES: dict[str, Any] = {
    "vocab_size": VOCABULARY,
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "max_position_embeddings": 512,
    "initializer_range": 0.08,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}
WINDOWED: dict[str, Any] = {
    "sliding_window": 8,
    "layer_types": ["sliding_attention", "full_attention"],
}
# Gemma 3 rotates its windowed layers at another rate. The builder looks for both rates where an
# earlier transformers kept them.
transformers.Gemma3TextConfig.rope_local_base_freq = 1e4
GLOBAL_ROTATION = {"rope_type": "default", "rope_theta": 1e6}
TWO_ROTATIONS = {
    "rope_parameters": GLOBAL_ROTATION
    | {
        "full_attention": GLOBAL_ROTATION,
        "sliding_attention": GLOBAL_ROTATION | {"rope_theta": 1e4},
    },
}
HYBRID = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 10000.0,
        "partial_rotary_factor": 0.5,
        "mrope_section": [3, 3, 2],
        "mrope_interleaved": True,
    },
}
EXPERTS = {
    "num_experts": 8,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 128,
    "shared_expert_intermediate_size": 128,
}
VISION = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2}


def _text(family: str, **settings: Any) -> Callable[[], Any]:
    return lambda: getattr(transformers, f"{family}ForCausalLM")(
        getattr(transformers, f"{family}ForCausalLM").config_class(**SIZES | settings)
    )


def _with_vision(family: str, **settings: Any) -> Callable[[], Any]:
    return lambda: getattr(transformers, f"{family}ForConditionalGeneration")(
        getattr(transformers, f"{family}Config")(text_config=SIZES | settings, vision_config=VISION)
    )


FAMILIES = {
    "gemma2": _text("Gemma2", attn_logit_softcapping=2.0, **WINDOWED),
    "gemma3": _text("Gemma3", **WINDOWED, **TWO_ROTATIONS),
    "qwen3": _text("Qwen3"),
    "qwen3.5": _with_vision("Qwen3_5", **HYBRID),
    "qwen3.5-moe": _with_vision("Qwen3_5Moe", **HYBRID, **EXPERTS),
    "lfm2": _text("Lfm2", layer_types=["conv", "full_attention"], block_multiple_of=32),
}
