"""Usage: timm_export.py ARCHITECTURE WEIGHTS FILE

Exports one of timm's classifiers as its users do. It needs PyTorch.
"""

import sys

import timm
import torch

if __name__ == "__main__":
    architecture, weights, file = sys.argv[1:]
    torch.onnx.export(
        timm.create_model(architecture, checkpoint_path=weights).eval(),
        (torch.zeros(1, 3, 224, 224),),
        file,
        input_names=["image"],
        output_names=["logits"],
        opset_version=17,
        dynamo=False,
    )
