"""The settings of onnxruntime.quantization that twinfer is measured beside."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from onnxruntime import quantization

import onnx
from model_folder import Tensors

# The alternative to its default, which also puts the operators between these in 8 bits.
WEIGHTED_OPERATORS = ["Conv", "Gemm", "MatMul", "Gather"]


class _Reader:
    def __init__(self, samples: list[Tensors]) -> None:
        self.samples = iter(samples)

    def get_next(self) -> Tensors | None:
        return next(self.samples, None)


def preprocess(model: Path, result: Path) -> None:
    """As its documentation advises. Scales for each channel need opset 13."""
    proto = onnx.load(model)
    if proto.opset_import[0].version < 13:
        proto = onnx.version_converter.convert_version(proto, 13)
    onnx.save(proto, result)
    quantization.quant_pre_process(result, result, skip_symbolic_shape=True)


def _static(
    method: str, operators: list[str] | None, model: Path, samples: list[Tensors], result: Path
) -> None:
    quantization.quantize_static(
        model,
        result,
        _Reader(samples),
        op_types_to_quantize=operators,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=quantization.CalibrationMethod[method],
    )


def _dynamic(model: Path, _samples: list[Tensors], result: Path) -> None:
    quantization.quantize_dynamic(model, result, per_channel=True)


SETTINGS: dict[str, Callable[[Path, list[Tensors], Path], None]] = {
    "dynamic": _dynamic,
    "MinMax, all operators": partial(_static, "MinMax", None),
    "MinMax, weighted only": partial(_static, "MinMax", WEIGHTED_OPERATORS),
    "Percentile, all operators": partial(_static, "Percentile", None),
    "Percentile, weighted only": partial(_static, "Percentile", WEIGHTED_OPERATORS),
    "Entropy, all operators": partial(_static, "Entropy", None),
}
