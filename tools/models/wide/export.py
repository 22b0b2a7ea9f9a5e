"""Writes model.onnx and bench/INPUT.npy for models of the wide corpus. Run it through export.sh."""

import argparse
import logging
import shutil
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from families import FAMILIES
from numpy.typing import NDArray
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from torch import Tensor, nn

import onnx


class _FirstOutput(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor) -> Tensor:
        result = self.network(x)
        while not isinstance(result, Tensor):
            result = next(iter(result.values())) if isinstance(result, dict) else result[0]
        return result


def _export(name: str, folder: Path) -> None:
    torch.manual_seed(0)
    network, example = FAMILIES[name]()
    network.eval()
    with torch.no_grad():
        # Libraries start biases at zero and gains at one, which exporters then leave out.
        for parameter in network.parameters():
            if parameter.dim() == 1:
                parameter.add_(0.05 * torch.randn_like(parameter))
        # One pass sets the batch norms, so that values keep their size from layer to layer.
        norms = [each for each in network.modules() if hasattr(each, "num_batches_tracked")]
        for norm in norms:
            norm.train().momentum = None
        if norms:
            network(torch.cat([example, torch.rand_like(example) / 2]))
        torch.onnx.export(
            _FirstOutput(network).eval(),
            (example,),
            folder / "model.onnx",
            input_names=["input"],
            output_names=["output"],
            opset_version=17,
            dynamo=False,
        )
    np.save(folder / "bench" / "input.npy", example.numpy())


class _OneSample:
    def __init__(self, folder: Path) -> None:
        self._samples = iter([{"input": np.load(folder / "bench" / "input.npy")}])

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(self._samples, None)


def _to_static_int8(file: Path) -> None:
    quantization.quantize_static(file, file, _OneSample(file.parent), per_channel=True)


def _to_dynamic_int8(file: Path) -> None:
    quantization.quantize_dynamic(file, file, op_types_to_quantize=["MatMul"])


def _to_float16(file: Path) -> None:
    onnx.save(convert_float_to_float16(onnx.load(file), keep_io_types=True), file)


CONVERSIONS: dict[str, tuple[str, Callable[[Path], None]]] = {
    "yolo11n-int8": ("yolo11n", _to_static_int8),
    "convnext-pico-fp16": ("convnext-pico", _to_float16),
    "whisper-tiny-int8": ("whisper-tiny", _to_dynamic_int8),
}


# Trained voices, and the folder in which each has the inputs for a sentence.
VOICES = {"piper": "samples/sentence/inputs", "kokoro": "job"}


def _copy_voice(trained: Path, folder: Path) -> None:
    shutil.copyfile(trained / "model.onnx", folder / "model.onnx")
    for each in onnx.load(trained / "model.onnx").graph.input:
        shutil.copy(trained / VOICES[trained.name] / f"{each.name}.npy", folder / "bench")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trained", type=Path, help="the folder of the trained models")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("models", nargs="+")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")

    for name in arguments.models:
        print(f"==> Exporting {name}", file=sys.stderr)
        folder: Path = arguments.corpus / name
        (folder / "bench").mkdir(parents=True, exist_ok=True)
        if name in FAMILIES:
            _export(name, folder)
        elif name in CONVERSIONS:
            source, convert = CONVERSIONS[name]
            _export(source, folder)
            convert(folder / "model.onnx")
        else:
            _copy_voice(arguments.trained / name, folder)
        (folder / ".complete").touch()


if __name__ == "__main__":
    main()
