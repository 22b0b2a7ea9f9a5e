"""How each model is quantized, and what the result must reach in both engines."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    model: str
    mode: str = "automatic"
    has_samples: bool = True
    # Bounds on the task's own measure.
    least: float = -math.inf
    most: float = math.inf
    largest_size: float = 0.32
    # It must have less error than every setting of onnxruntime's quantizer.
    races_peer: bool = False

    def __str__(self) -> str:
        return self.mode if self.has_samples else f"{self.mode}, no samples"


RECIPES = [
    Recipe("digits", least=-0.005, largest_size=0.5),
    Recipe("resnet18", largest_size=0.3, races_peer=True),
    Recipe("resnet50", largest_size=0.3, races_peer=True),
    Recipe("efficientnet-b0", least=0.9),
    Recipe("ppocr-det", least=0.9),
    Recipe("ppocr-rec", largest_size=0.3, races_peer=True),
    Recipe("minilm", largest_size=0.3, races_peer=True),
    Recipe("distilgpt2", "dynamic_int8", has_samples=False, most=1.04),
    Recipe("distilgpt2", "weights_4bit", has_samples=False, most=1.15, largest_size=0.22),
    Recipe("distilgpt2", "weights_4bit", most=1.12, largest_size=0.22),
    Recipe("smollm2", "dynamic_int8", has_samples=False, most=1.04),
    Recipe("smollm2", "weights_4bit", has_samples=False, most=1.3, largest_size=0.22),
    Recipe("smollm2", "weights_4bit", most=1.12, largest_size=0.22),
]
