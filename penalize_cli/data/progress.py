"""How a long loop reports its progress without knowing who watches."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Watcher = Callable[[Iterable[Any], int, str], Iterable[Any]]  # (items, their count, a label) ▶ the items
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # as the built-in, here or on workers

_watcher = ContextVar[Watcher | None]("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def track(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """The items, counted off by the watcher if there is one. A loop within a tracked loop is not shown."""
    watcher = _watcher.get()
    if watcher is None:
        yield from items
        return
    _watcher.set(None)
    try:
        yield from watcher(items, total, label)
    finally:
        _watcher.set(watcher)
