"""How a long loop reports its progress without knowing who watches."""

from collections.abc import Callable, Iterable
from typing import Any

Tracker = Callable[[Iterable[Any], int, str], Iterable[Any]]  # (items, their count, a label) ▶ the items


def untracked(items: Iterable[Any], total: int, label: str) -> Iterable[Any]:
    return items
