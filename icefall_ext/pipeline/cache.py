"""Memory for what every pass over a corpus needs again, up to a budget."""

import os
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, Protocol, TypeVar


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


K = TypeVar("K")
V = TypeVar("V", bound=Sized)


class BoundedCache(Generic[K, V]):
    """It keeps the first values that fit, as passes over all keys would make evicting useless."""

    def __init__(self, budget: int) -> None:
        self._left = budget
        self._values: dict[K, V] = {}
        self._identity = (os.urandom(16), budget)

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to a worker, it arrives as that worker's own cache from the pass before."""
        return (_worker_cache, self._identity) if self._identity[1] else (BoundedCache, (0,))

    def get(self, key: K, make: Callable[[K], V]) -> V:
        if key in self._values:
            return self._values[key]
        value = make(key)
        if value.nbytes <= self._left:
            self._left -= value.nbytes
            self._values[key] = value
        return value


@lru_cache(maxsize=2)  # features and graphs
def _worker_cache(identity: bytes, budget: int) -> BoundedCache[Any, Any]:
    return BoundedCache(budget)
