"""A loaded model, with the interface of onnxruntime's."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from . import _native
from ._arguments import DTYPES, Model, array_of, encoded, input_of, source_of
from ._caches import Caches, unchanged_origin
from ._containers import Container
from .bindings import NO_OPTIONS, Bindings, run_bound
from .descriptions import ModelMetadata, NodeArg, NodeAssignment
from .errors import error_for
from .options import RunOptions, SessionOptions

PROVIDER = "CPUExecutionProvider"

_Providers = Sequence[str | tuple[str, Mapping[str, Any]]]

# The extension's name for each option that it takes.
_NATIVE_NAMES = {"intra_op_num_threads": "threads"} | {
    name: name
    for name in ("reproducible", "half", "seed", "winograd", "memory_limit", "time_limit_ms")
}


def _native_options(values: Mapping[str, object]) -> _native.SessionOptions:
    options = _native.SessionOptions()
    for name, value in values.items():
        try:
            setattr(options, _NATIVE_NAMES[name], value)
        except TypeError:
            raise error_for("invalid_argument", f"{name} cannot be {value!r}") from None
    return options


class InferenceSession:
    """Several threads may run it at once. Whatever the providers, it runs on the CPU."""

    def __init__(
        self,
        path_or_bytes: Model,
        sess_options: SessionOptions | None = None,
        providers: _Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        reproducible: bool | None = None,
        seed: int | None = None,
        disabled_optimizers: Sequence[str] | None = None,
        enable_fallback: bool | None = None,
    ) -> None:
        self._sess_options = sess_options or SessionOptions()
        values = {name: getattr(self._sess_options, name) for name in _NATIVE_NAMES}
        overrides = {"reproducible": reproducible, "seed": seed}
        values |= {name: value for name, value in overrides.items() if value is not None}
        self._native = _native.Session(source_of(path_or_bytes), _native_options(values))
        self._fed_containers, self._given_containers = (
            {fields[0]: Container(*fields) for fields in self._native.containers(of_outputs)}
            for of_outputs in (False, True)
        )
        optional = {name for name, each in self._fed_containers.items() if each.is_optional}
        self._input_names = [name for name, _, _ in self._native.inputs() if name not in optional]
        self._output_names = [name for name, _, _ in self._native.outputs()]
        fed = self._native.inputs() + self._native.initializers()
        self._input_types = {name: element_type for name, element_type, _ in fed}
        keeps_caches = self._native.has_caches() and not self._given_containers
        self._caches = Caches() if keeps_caches else None
        self._plain_runner = _native.PlainRunner(self._native, DTYPES)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Gives those outputs, or else all. Large arrays of numbers are not copied, in or out.

        A sequence is a list, a map is a dict, and an empty optional is None.
        """
        if not self._caches:
            check = (run_options or NO_OPTIONS).raise_if_terminated
            check()
            if arrays := self._plain_runner.run(output_names, input_feed, check):
                return arrays
        if missing := [name for name in self._input_names if name not in input_feed]:
            # onnxruntime raises this very type.
            raise ValueError(f"the inputs {missing} are missing from the feed {list(input_feed)}")
        bindings = _native.Bindings(self._native)
        tensors: list[_native.Tensor] = []  # They keep any copy of a feed alive.
        for name, value in input_feed.items():
            if self._caches and (origin := unchanged_origin(value)):
                bindings.set_held(encoded(name), origin.held)
                continue
            if name in self._fed_containers:
                tensors += self._fed_containers[name].bind(bindings, value)
                continue
            tensors.append(input_of(name, value, self._input_types.get(name)))
            bindings.set(encoded(name), tensors[-1])
        names = output_names or self._output_names
        run_bound(bindings, names, run_options)
        if self._caches:
            return self._caches.outputs(bindings, names, list(input_feed.values()))
        given = self._given_containers
        return [
            given[name].read(bindings) if name in given else array_of(name, bindings)
            for name in names
        ]

    def create_bindings(self) -> Bindings:
        containers = self._fed_containers | self._given_containers
        return Bindings(self._native, self._input_types, self._output_names, containers)

    @property
    def arithmetic(self) -> Literal["fused", "unfused", "half"]:
        """How a multiply-add rounds. Every target gives the same bits in the same arithmetic."""
        return self._native.arithmetic()

    @property
    def threads(self) -> int:
        return self._native.threads()

    def assignments(self) -> list[NodeAssignment]:
        return [NodeAssignment(*fields) for fields in self._native.assignments()]

    def get_inputs(self) -> list[NodeArg]:
        return [self._described(*fields) for fields in self._native.inputs()]

    def get_outputs(self) -> list[NodeArg]:
        return [self._described(*fields) for fields in self._native.outputs()]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [self._described(*fields) for fields in self._native.initializers()]

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(*self._native.metadata())

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {PROVIDER: {}}

    def set_providers(
        self,
        providers: _Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        """It has no effect."""

    def _described(self, name: str, element_type: str, shape: list[int | str | None]) -> NodeArg:
        fixed = self._sess_options.free_dimensions
        sizes = [fixed.get(size, size) if isinstance(size, str) else size for size in shape]
        container = self._fed_containers.get(name) or self._given_containers.get(name)
        return NodeArg(name, element_type, sizes, container.type if container else None)
