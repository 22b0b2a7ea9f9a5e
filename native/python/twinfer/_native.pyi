# What ../module.cc gives Python.
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Bytes: TypeAlias = NDArray[np.uint8]
_Description: TypeAlias = tuple[str, str, list[int | str | None]]

_Parts: TypeAlias = tuple[str, list[int], _Bytes | list[str]]

class ValueKind(Enum):
    tensor = 0
    sequence = 1
    map = 2
    sequence_of_maps = 3

class Tensor:
    def __init__(self, type: str, shape: Sequence[int], data: NDArray[Any], /) -> None: ...
    @staticmethod
    def of_strings(shape: Sequence[int], strings: Sequence[bytes], /) -> Tensor: ...
    def fingerprint(self) -> str: ...

class HeldTensor:
    def is_cache(self) -> bool: ...
    def shape(self) -> list[int]: ...
    def follows(self, earlier: HeldTensor, /) -> bool: ...
    def growth(self, from_earlier: bool, /) -> tuple[int, int, _Parts]: ...

class SessionOptions:
    threads: int
    reproducible: bool
    half: bool
    seed: int | None
    winograd: bool
    memory_limit: int
    time_limit_ms: int

class Session:
    def __init__(self, path_or_contents: bytes | _Bytes, options: SessionOptions, /) -> None: ...
    def inputs(self) -> list[_Description]: ...
    def initializers(self) -> list[_Description]: ...
    def outputs(self) -> list[_Description]: ...
    def containers(self, of_outputs: bool, /) -> list[tuple[str, ValueKind, bool, str, str]]: ...
    def metadata(self) -> tuple[str, str, str, str, str, int, dict[str, str]]: ...
    def assignments(self) -> list[tuple[str, str, str, bool]]: ...
    def arithmetic(self) -> Literal["fused", "unfused", "half"]: ...
    def threads(self) -> int: ...
    def has_caches(self) -> bool: ...

class PlainRunner:
    def __init__(self, session: Session, dtypes: dict[str, np.dtype[Any]], /) -> None: ...
    def run(
        self, names: object, feeds: object, between_slices: Callable[[], None], /
    ) -> list[Any] | None: ...

class Bindings:
    def __init__(self, session: Session, /) -> None: ...
    def set(self, name: bytes, tensor: Tensor, /) -> None: ...
    def run(self, outputs: Sequence[bytes], between_slices: Callable[[], None], /) -> None: ...
    def get(self, name: bytes, /) -> _Parts: ...
    def get_parts(self, name: bytes, /) -> list[_Parts] | None: ...
    def set_sequence(self, name: bytes, tensors: Sequence[Tensor], /) -> None: ...
    def set_map(self, name: bytes, keys: Tensor, values: Tensor, /) -> None: ...
    def erase(self, name: bytes, /) -> None: ...
    def hold(self, name: bytes, /) -> HeldTensor: ...
    def set_held(self, name: bytes, tensor: HeldTensor, /) -> None: ...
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
    widen: bool
    allow_poor: bool

class Quantizer:
    def __init__(self, path_or_contents: bytes | _Bytes, /) -> None: ...
    def inputs(self) -> list[_Description]: ...
    def add_sample(self, inputs: Sequence[tuple[str, Tensor]], /) -> None: ...
    def profile(self) -> str: ...
    def quantize(
        self, options: QuantizeOptions, profile: str | None, /
    ) -> tuple[
        bytes,
        list[tuple[str, str, str, float, str]],
        int,
        float | None,
        Literal["unmeasured", "good", "fair", "poor"],
        str,
        int,
        list[tuple[str, float, float | None, float | None]],
        tuple[float, float] | None,
    ]: ...
