# What ../module.cc gives Python.
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Bytes: TypeAlias = NDArray[np.uint8]
_Description: TypeAlias = tuple[str, str, list[int | str | None]]

class Tensor:
    def __init__(self, type: str, shape: Sequence[int], data: NDArray[Any], /) -> None: ...
    def fingerprint(self) -> str: ...

class SessionOptions:
    threads: int
    reproducible: bool
    seed: int | None
    winograd: bool
    memory_limit: int
    time_limit_ms: int

class Session:
    def __init__(self, path_or_contents: bytes | _Bytes, options: SessionOptions, /) -> None: ...
    def inputs(self) -> list[_Description]: ...
    def initializers(self) -> list[_Description]: ...
    def outputs(self) -> list[_Description]: ...
    def metadata(self) -> tuple[str, str, str, str, str, int, dict[str, str]]: ...
    def assignments(self) -> list[tuple[str, str, str, bool]]: ...
    def arithmetic(self) -> Literal["fused", "unfused"]: ...
    def threads(self) -> int: ...

class Bindings:
    def __init__(self, session: Session, /) -> None: ...
    def set(self, name: bytes, tensor: Tensor, /) -> None: ...
    def run(self, outputs: Sequence[bytes], between_slices: Callable[[], None], /) -> None: ...
    def get(self, name: bytes, /) -> tuple[str, list[int], _Bytes]: ...
    def feed_back(self, output: bytes, input: bytes, /) -> None: ...

class Mode(Enum):
    automatic = 0
    static_int8 = 1
    dynamic_int8 = 2
    weights_4bit = 3

class Schema(Enum):
    asymmetric = 0
    symmetric = 1
    symmetric_with_uint8 = 2
    power_of_two = 3

class Calibration(Enum):
    least_squared_error = 0
    min_max = 1
    kl_divergence = 2

class QuantizeOptions:
    mode: Mode
    schema: Schema
    calibration: Calibration
    block_size: int
    float_operators: Sequence[str]
    float_nodes: Sequence[str]
    min_snr_db: float | None

class Quantizer:
    def __init__(self, path_or_contents: bytes | _Bytes, /) -> None: ...
    def inputs(self) -> list[_Description]: ...
    def add_sample(self, inputs: Sequence[tuple[str, Tensor]], /) -> None: ...
    def profile(self) -> str: ...
    def quantize(
        self, options: QuantizeOptions, profile: str | None, /
    ) -> tuple[bytes, list[tuple[str, str, str, float, str]], int, float | None]: ...
