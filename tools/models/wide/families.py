"""Public architectures with seeded weights. Speed does not depend on the weights."""

from collections.abc import Callable
from functools import partial
from typing import Any

import networks
import timm
import torch
import torchvision
import transformers
from torch import Tensor, nn

# A network, and an input for it.
Family = Callable[[], tuple[nn.Module, Tensor]]


def _photo(size: int) -> Tensor:
    return torch.rand(1, 3, size, size)


def _tokens() -> Tensor:
    return torch.randint(1000, (1, 128))


def _timm(name: str, size: int = 224) -> Family:
    return lambda: (timm.create_model(name), _photo(size))


def _torchvision(name: str, size: int = 224, **options: Any) -> Family:
    return lambda: (torchvision.models.get_model(name, **options), _photo(size))


def _yolo(name: str, size: int) -> tuple[nn.Module, Tensor]:
    from ultralytics import YOLO  # Importing it changes PyTorch's settings.

    network = YOLO(f"{name}.yaml").model
    network.model[-1].export, network.model[-1].format = True, "onnx"
    return network, _photo(size)


def _transformer(name: str, example: Callable[[], Tensor], **settings: Any) -> Family:
    def build() -> tuple[nn.Module, Tensor]:
        model = getattr(transformers, name)
        return model(model.config_class(attn_implementation="eager", **settings)), example()

    return build


def _whisper_encoder() -> tuple[nn.Module, Tensor]:
    model, features = _transformer("WhisperModel", lambda: torch.randn(1, 80, 3000))()
    return model.encoder, features


_SMALL_ENCODER = {
    "hidden_size": 384,
    "num_hidden_layers": 4,
    "num_attention_heads": 6,
    "intermediate_size": 1536,
}

FAMILIES: dict[str, Family] = {
    "yolo11n": partial(_yolo, "yolo11n", 640),
    "convnext-pico": _timm("convnext_pico"),
    "swin-t": _timm("swin_tiny_patch4_window7_224"),
    "shufflenet-v2": _torchvision("shufflenet_v2_x1_0"),
    "lr-aspp": _torchvision("lraspp_mobilenet_v3_large", 512, weights_backbone=None),
    "depth-anything": _transformer("DepthAnythingForDepthEstimation", partial(_photo, 252)),
    "style-transfer": lambda: (networks.style_transfer(), _photo(224)),
    "whisper-tiny": _whisper_encoder,
    "wav2vec2": _transformer("Wav2Vec2Model", lambda: torch.randn(1, 32000), **_SMALL_ENCODER),
    "deberta-v2": _transformer(
        "DebertaV2Model",
        _tokens,
        **_SMALL_ENCODER,
        vocab_size=8000,
        relative_attention=True,
        position_buckets=256,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
    ),
    "t5-small": _transformer(
        "T5EncoderModel",
        _tokens,
        vocab_size=8000,
        d_ff=1024,
        num_layers=8,
        num_heads=6,
        feed_forward_proj="gated-gelu",
    ),
    "yolov8n-seg": partial(_yolo, "yolov8n-seg", 320),
    "ssdlite": lambda: (
        torchvision.models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None).backbone,
        _photo(320),
    ),
    "segformer-b0": _transformer("SegformerForSemanticSegmentation", partial(_photo, 256)),
    "mobilevit": _timm("mobilevit_xxs", 256),
    "efficientvit": _timm("efficientvit_b0"),
    "convnext-v2": _timm("convnextv2_atto"),
    "ghostnet": _timm("ghostnet_100"),
    "regnet": _timm("regnety_004"),
    "densenet": _torchvision("densenet121"),
    "squeezenet": _torchvision("squeezenet1_1"),
    "googlenet": _torchvision("googlenet", aux_logits=False, init_weights=False),
    "face-landmarks": lambda: (networks.face_landmarks(), _photo(192)),
    "wake-word": lambda: (networks.wake_word(), torch.randn(1, 1, 76, 32)),
    "upscaler": lambda: (networks.upscaler(), _photo(128)),
    "frame-warp": lambda: (networks.FrameWarp(), torch.rand(1, 6, 256, 256)),
    "unet": lambda: (networks.UNet(2, [16, 32, 64, 128]), torch.randn(1, 1, 192, 192)),
    "unet-3d": lambda: (networks.UNet(3, [8, 16, 32]), torch.randn(1, 1, 48, 48, 48)),
    "video-resnet": lambda: (torchvision.models.video.r2plus1d_18(), torch.rand(1, 3, 4, 64, 64)),
    "denoiser": lambda: (networks.Denoiser(), torch.randn(1, 200, 257)),
    "hifi-gan": _transformer(
        "SpeechT5HifiGan", lambda: torch.randn(1, 64, 80), upsample_initial_channel=128
    ),
    "conformer": _transformer(
        "Wav2Vec2BertModel", lambda: torch.randn(1, 200, 160), **_SMALL_ENCODER
    ),
}
