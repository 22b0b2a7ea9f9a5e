"""Lets a caller feed a decoder's cache back by hand, at no cost that grows with its size.

The engine keeps the cache in a form of its own. The caller gets a view of a buffer to which each
step only adds its new tokens. The view is read-only, which is how a feed is known to be unchanged.
As soon as the caller does anything with it, it takes a copy and is an array like any other.
"""

import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._arguments import Array, array_from, array_of, encoded

_HARMLESS = frozenset({"dtype", "itemsize", "nbytes", "ndim", "shape", "size"})
_LEAST_SPARE_TOKENS = 32


@dataclass
class _Store:
    """Of [batch, heads, tokens, features]. Only its tokens from `end` on may be written."""

    elements: Array
    end: int


@dataclass(eq=False)
class _Origin:
    held: _native.HeldTensor
    store: _Store
    start: int
    shape: tuple[int, ...]


def _own_all(values: Iterable[object]) -> None:
    for value in values:
        if isinstance(value, CacheArray):
            value._own()
        elif isinstance(value, list | tuple):
            _own_all(value)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return value.view(np.ndarray) if isinstance(value, CacheArray) else value


class CacheArray(np.ndarray[Any, Any]):
    _origin: _Origin | None = None
    _store: _Store | None = None  # A view that NumPy made unasked may still read it.

    def _own(self) -> None:
        if self._origin:
            self._origin = None
            # Only this gives an array other memory.
            state: Any = (1, self.shape, self.dtype, False, self.tobytes())
            np.ndarray.__setstate__(self, state)

    def __getattribute__(self, name: str) -> Any:
        if name not in _HARMLESS and not name.startswith("_"):
            self._own()
        return super().__getattribute__(name)

    def __getitem__(self, key: Any) -> Any:
        return _plain(self)[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        _plain(self)[key] = value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        plain = {name: _plain(value) for name, value in options.items()}
        return getattr(ufunc, method)(*_plain(inputs), **plain)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Iterable[type],
        arguments: Iterable[Any],
        options: Mapping[str, Any],
    ) -> Any:
        _own_all([*arguments, *options.values()])
        return super().__array_function__(function, types, arguments, options)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _plain(self).__reduce_ex__(protocol)


def unchanged_origin(value: object) -> _Origin | None:
    if isinstance(value, CacheArray) and value._origin and value._origin.shape == value.shape:
        return value._origin
    return None


class Caches:
    """Makes the outputs of one session that has caches."""

    def __init__(self) -> None:
        self._given: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()
        self._lock = threading.Lock()

    def outputs(
        self, bindings: _native.Bindings, names: Sequence[str], feeds: Sequence[object]
    ) -> list[Array]:
        origins = [origin for origin in map(unchanged_origin, feeds) if origin]
        # A caller who passes caches through another library is better served by plain arrays.
        is_fed_back = bool(origins) or any(self._given.get(id(feed)) is feed for feed in feeds)
        arrays: list[Array] = []
        for name in names:
            held = bindings.hold(encoded(name))
            if held.is_cache() and is_fed_back:
                arrays.append(self._view(held, origins))
                continue
            arrays.append(array_of(name, bindings))
            if held.is_cache():
                self._given[id(arrays[-1])] = arrays[-1]
        return arrays

    def _view(self, held: _native.HeldTensor, origins: list[_Origin]) -> Array:
        earlier = next((origin for origin in origins if held.follows(origin.held)), None)
        origin = (earlier and self._appended(held, earlier)) or self._copied(held)
        if earlier:
            origins.remove(earlier)
        end = origin.start + origin.shape[2]
        array = origin.store.elements[:, :, origin.start : end].view(CacheArray)
        array.setflags(write=False)
        array._origin, array._store = origin, origin.store
        return array

    def _appended(self, held: _native.HeldTensor, earlier: _Origin) -> _Origin | None:
        first, count, parts = held.growth(True)
        added, shape, store = array_from("cache", parts), tuple(held.shape()), earlier.store
        at = earlier.start + first + count
        end = at + added.shape[2]
        with self._lock:
            if at != store.end or end > store.elements.shape[2] or count + end - at != shape[2]:
                return None
            store.end = end
        store.elements[:, :, at:end] = added
        return _Origin(held, store, earlier.start + first, shape)

    def _copied(self, held: _native.HeldTensor) -> _Origin:
        whole = array_from("cache", held.growth(False)[2])
        batch, heads, tokens, features = whole.shape
        room = tokens + max(tokens // 2, _LEAST_SPARE_TOKENS)
        elements = np.empty((batch, heads, room, features), whole.dtype)
        elements[:, :, :tokens] = whole
        return _Origin(held, _Store(elements, tokens), 0, whole.shape)
