"""Memory for what every pass over a corpus needs again, up to a budget."""

from collections.abc import Callable
from typing import Generic, Protocol, TypeVar


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


K = TypeVar("K")
V = TypeVar("V", bound=Sized)


class BoundedCache(Generic[K, V]):
    """Keeps the first values that fit. Passes cycle through all keys, so evicting is useless."""

    def __init__(self, budget: int) -> None:
        self._left = budget
        self._values: dict[K, V] = {}

    def get(self, key: K, make: Callable[[K], V]) -> V:
        if key in self._values:
            return self._values[key]
        value = make(key)
        if value.nbytes <= self._left:
            self._left -= value.nbytes
            self._values[key] = value
        return value
