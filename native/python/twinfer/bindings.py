"""Tensors that stay with a session from run to run."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from . import _native
from ._arguments import array_of, encoded, input_of
from ._containers import Container
from .errors import error_for
from .options import RunOptions

NO_OPTIONS = RunOptions()


def run_bound(bindings: _native.Bindings, names: Sequence[str], options: RunOptions | None) -> None:
    if isinstance(names, str):
        raise TypeError("output_names must be a list of names, not one name")
    check = (options or NO_OPTIONS).raise_if_terminated
    check()
    bindings.run([encoded(name) for name in names], check)


class Bindings:
    """From `InferenceSession.create_bindings`. Inputs stay bound until they are set again."""

    def __init__(
        self,
        session: _native.Session,
        types: Mapping[str, str],
        outputs: Sequence[str],
        containers: Mapping[str, Container],
    ) -> None:
        self._containers = containers
        self._native = _native.Bindings(session)
        self._types = types
        self._outputs = outputs
        self._inputs: dict[str, list[_native.Tensor]] = {}  # They keep the caller's arrays alive.
        self._fed_back: dict[str, str] = {}  # By input.
        self._lock = threading.Lock()

    def set(self, name: str, value: Any) -> None:
        """Binds an input without copying it. Each run reads the array as it then is."""
        if name in self._containers:
            with self._alone():
                self._inputs[name] = self._containers[name].bind(self._native, value)
            return
        tensor = input_of(name, value, self._types.get(name))
        with self._alone():
            self._native.set(encoded(name), tensor)
            self._inputs[name] = [tensor]

    def get(self, name: str) -> Any:
        """A copy of an input, or of an output of the last run."""
        with self._alone():
            return self._read(name, copies=True)

    def feed_back(self, output: str, input: str) -> None:
        """After each run that succeeds, the output becomes the input, without a copy."""
        with self._alone():
            self._native.feed_back(encoded(output), encoded(input))
            self._fed_back[input] = output

    def run(
        self,
        output_names: Sequence[str] | None = None,
        input_feed: Mapping[str, Any] | None = None,
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Binds the feeds, and runs. By default it gives the outputs that are not fed back."""
        for name, value in (input_feed or {}).items():
            self.set(name, value)
        fed_back = self._fed_back.values()
        names = output_names or [name for name in self._outputs if name not in fed_back]
        with self._alone():
            run_bound(self._native, names, run_options)
            # A caller who changes such an output must not change the state.
            return [self._read(name, copies=name in fed_back) for name in names]

    def _read(self, name: str, *, copies: bool) -> Any:
        if name in self._containers:
            return self._containers[name].read(self._native, copies=copies)
        array = array_of(name, self._native)
        return array.copy() if copies else array

    @contextmanager
    def _alone(self) -> Iterator[None]:
        # A run releases the GIL.
        if not self._lock.acquire(blocking=False):
            raise error_for("busy", "these bindings are in use by a run")
        try:
            yield
        finally:
            self._lock.release()
