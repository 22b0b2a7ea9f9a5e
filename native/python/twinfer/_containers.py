"""Sequences, maps and optionals, in the forms that onnxruntime takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import _native
from ._arguments import array_from, encoded, input_of
from .descriptions import onnx_name
from .errors import error_for


@dataclass(frozen=True)
class Container:
    """An input or output that is not a plain tensor."""

    name: str
    kind: _native.ValueKind
    is_optional: bool
    key_type: str
    element_type: str

    @property
    def type(self) -> str:
        """Such as "seq(map(int64,tensor(float)))"."""
        kinds = _native.ValueKind
        text = f"tensor({onnx_name(self.element_type)})"
        if self.kind in (kinds.map, kinds.sequence_of_maps):
            text = f"map({self.key_type},{text})"
        if self.kind in (kinds.sequence, kinds.sequence_of_maps):
            text = f"seq({text})"
        return f"optional({text})" if self.is_optional else text

    def bind(self, bindings: _native.Bindings, value: Any) -> list[_native.Tensor]:
        """Gives the tensors, which keep the caller's arrays alive."""
        name, kinds = self.name, _native.ValueKind
        if value is None and self.is_optional:
            bindings.erase(encoded(name))
            return []
        if self.kind == kinds.tensor:
            tensors = [input_of(name, value, self.element_type)]
            bindings.set(encoded(name), tensors[0])
        elif self.kind == kinds.sequence and isinstance(value, list | tuple):
            tensors = [input_of(name, each, self.element_type) for each in value]
            bindings.set_sequence(encoded(name), tensors)
        elif self.kind == kinds.map and isinstance(value := _unlisted(value), Mapping):
            tensors = [
                input_of(name, list(value), self.key_type),
                input_of(name, list(value.values()), self.element_type),
            ]
            bindings.set_map(encoded(name), tensors[0], tensors[1])
        else:
            wanted = f"{self.type}, not {type(value).__name__}"
            raise error_for("invalid_input", f"input {name!r} takes {wanted}")
        return tensors

    def read(self, bindings: _native.Bindings, *, copies: bool = False) -> Any:
        found = bindings.get_parts(encoded(self.name))
        if found is None:
            return None
        arrays = [array_from(self.name, parts) for parts in found]
        kinds = _native.ValueKind
        if self.kind in (kinds.tensor, kinds.sequence):
            arrays = [array.copy() for array in arrays] if copies else arrays
            return arrays if self.kind == kinds.sequence else arrays[0]
        keys, values = arrays[0].tolist(), arrays[1].tolist()
        if self.kind == kinds.map:
            return dict(zip(keys, values, strict=True))
        return [dict(zip(keys, row, strict=True)) for row in values]


def _unlisted(value: object) -> object:
    """onnxruntime also takes a list of one dict for a map."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value
