"""How a long loop reports its progress without knowing who watches."""

import os
from collections import deque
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


def on_threads(function: Callable[[Any], Any], items: Iterable[Any], jobs: int = 0, ahead: int = 64) -> Iterator[Any]:
    """A `Map` for work in compiled code, on every core by default. It takes up to `ahead` items before they are due."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(jobs if jobs > 0 else os.cpu_count())
    pending = deque[Any]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(cancel_futures=True)
