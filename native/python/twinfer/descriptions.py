"""What a session tells about its model."""

from dataclasses import dataclass

_ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}


def onnx_name(element_type: str) -> str:
    return _ONNX_TYPE_NAMES.get(element_type, element_type)


@dataclass(frozen=True)
class NodeArg:
    """An input or an output."""

    name: str
    element_type: str
    """As NumPy names it, such as "float32"."""
    shape: list[int | str | None]
    """A dimension that may vary is its name, or None if it has none."""
    container_type: str | None = None
    """The `type` of a sequence, a map or an optional."""

    @property
    def type(self) -> str:
        """As ONNX names it, such as "tensor(float)"."""
        return self.container_type or f"tensor({onnx_name(self.element_type)})"


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    producer_version: str
    domain: str
    graph_name: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


@dataclass(frozen=True)
class NodeAssignment:
    """Where one node runs, after folding and fusing."""

    node: str
    op: str
    backend: str
    is_slow: bool
    """It has no tuned kernel, and its tensors may be large."""
