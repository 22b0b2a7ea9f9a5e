"""Makes a float model int8 or 4-bit. docs/quantization.md explains the options."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Literal, TypeVar

from numpy.typing import ArrayLike

from . import _native
from ._arguments import Model, input_of, source_of
from .errors import error_for

Samples = Iterable[Mapping[str, ArrayLike]]
_Choice = TypeVar("_Choice", bound=Enum)


@dataclass(frozen=True)
class QuantizedLayer:
    node: str
    op: str
    form: str
    snr_db: float
    """Of its output against float, if it alone were quantized."""
    reason: str
    """Why it is float, or wider than its mode's form. Otherwise ""."""


@dataclass(frozen=True)
class OutputError:
    """An output against the float model's, on the samples."""

    name: str
    snr_db: float
    top1_agreement: float | None
    """Of scores, the share of rows whose best class is the same. Of integers, that of elements."""
    kl_divergence: float | None


@dataclass(frozen=True)
class Speed:
    float_ms: float
    quantized_ms: float


@dataclass(frozen=True)
class QuantizedModel:
    model: bytes
    """One ONNX file, with the same bytes on every target."""
    layers: list[QuantizedLayer]
    """Worst first."""
    source_bytes: int
    output_snr_db: float | None
    """Of the worst output against float. None without samples."""
    verdict: Literal["unmeasured", "good", "fair", "poor"]
    summary: str
    """The verdict and its grounds, in one plain sentence."""
    measured_samples: int
    outputs: list[OutputError]
    speed: Speed | None
    """Of one sample. None without samples."""


def _choice(choices: type[_Choice], name: str) -> _Choice:
    if name in choices.__members__:
        return choices[name]
    names = ", ".join(choices.__members__)
    raise error_for("invalid_argument", f"{choices.__name__.lower()} must be one of {names}")


def _with_samples(model: Model, samples: Samples) -> _native.Quantizer:
    quantizer = _native.Quantizer(source_of(model))
    types = {name: element_type for name, element_type, _ in quantizer.inputs()}
    for feed in samples:
        quantizer.add_sample(
            [(name, input_of(name, value, types.get(name))) for name, value in feed.items()]
        )
    return quantizer


def calibrate(model: Model, samples: Samples) -> str:
    """Runs a float model on each sample. Gives its profile as text, which `quantize` takes."""
    return _with_samples(model, samples).profile()


def quantize(
    model: Model,
    samples: Samples = (),
    *,
    profile: str | None = None,
    mode: Literal["automatic", "static_int8", "dynamic_int8", "weights_4bit"] = "automatic",
    schema: Literal[
        "asymmetric", "symmetric", "symmetric_with_uint8", "power_of_two"
    ] = "asymmetric",
    calibration: Literal["least_squared_error", "min_max", "kl_divergence"] = "least_squared_error",
    block_size: int = 32,
    float_operators: Sequence[str] = (),
    float_nodes: Sequence[str] = (),
    min_snr_db: float | None = None,
    widen: bool = True,
    allow_poor: bool = False,
) -> QuantizedModel:
    """Quantizes a float model, and reports its errors. Raises if the result is poor."""
    options = _native.QuantizeOptions()
    options.mode = _choice(_native.Mode, mode)
    options.schema = _choice(_native.Schema, schema)
    options.calibration = _choice(_native.Calibration, calibration)
    options.block_size = block_size
    options.float_operators = float_operators
    options.float_nodes = float_nodes
    options.min_snr_db = min_snr_db
    options.widen = widen
    options.allow_poor = allow_poor
    result = _with_samples(model, samples).quantize(options, profile)
    file, layers, source_bytes, snr_db, verdict, summary, measured, outputs, speed = result
    return QuantizedModel(
        file,
        [QuantizedLayer(*each) for each in layers],
        source_bytes,
        snr_db,
        verdict,
        summary,
        measured,
        [OutputError(*each) for each in outputs],
        Speed(*speed) if speed else None,
    )
