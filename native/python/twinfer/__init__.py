"""Runs ONNX models, with the same bits on every target. It has onnxruntime's interface."""

from importlib.metadata import version

from ._arguments import fingerprint
from .bindings import Bindings
from .descriptions import ModelMetadata, NodeArg, NodeAssignment
from .errors import Error
from .options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from .quantizer import OutputError, QuantizedLayer, QuantizedModel, Speed, calibrate, quantize
from .session import PROVIDER, InferenceSession

__all__ = [
    "Bindings",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "NodeAssignment",
    "OutputError",
    "QuantizedLayer",
    "QuantizedModel",
    "RunOptions",
    "SessionOptions",
    "Speed",
    "calibrate",
    "disable_telemetry_events",
    "fingerprint",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "quantize",
    "set_default_logger_severity",
]
__version__ = version("twinfer")


def get_available_providers() -> list[str]:
    return [PROVIDER]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """It has no effect: twinfer logs nothing."""


def disable_telemetry_events() -> None:
    """It has no effect: twinfer reports nothing to anyone."""
