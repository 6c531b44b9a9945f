"""Warnings and notes, as data. Their sentences are in `report/wording/`, and their codes in the manual."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Doubt(NamedTuple):
    name: str  # the code, then after a dot the case, where a code has several sentences
    is_warning: bool
    values: Mapping[str, Any]

    @property
    def code(self) -> str:
        return self.name.partition(".")[0]


def warning(name: str, /, **values: Any) -> Doubt:
    """A reason to distrust the answer."""
    return Doubt(name, True, values)


def note(name: str, /, **values: Any) -> Doubt:
    """Something that was met and dealt with."""
    return Doubt(name, False, values)
