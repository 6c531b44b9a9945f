"""Options are fields of frozen dataclasses. A field gives the flag, its help and the Python keyword."""

from collections.abc import Collection, Sequence
from dataclasses import MISSING, field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, get_args, get_origin

import numpy as np

from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError, require_choice, require_range
from penalize_cli.data.text import suggestion

KINDS: dict[type, tuple[Any, str]] = {int: (Integral, "a whole number"), float: (Real, "a number"), str: (str, "text")}


class Declaration(NamedTuple):
    help: str
    metavar: str | None = None
    choices: Collection[str] = ()
    between: tuple[float, float] | None = None
    panel: str | None = None  # the heading in the help
    geometric: bool = False  # of a list of numbers: FIRST:LAST:COUNT is a geometric series


def option(default: Any, text: str, metavar: str | None = None, **more: Any) -> Any:
    """A field that users can set. `more` are the other fields of `Declaration`."""
    return field(default=default, metadata={"option": Declaration(text, metavar, **more)})


class UnknownKeywordError(InputError, TypeError):
    """Bad input, and also what Python itself raises for a keyword that a function lacks."""


@datatype
class Options:
    """Checks each option's type, choices and range, and turns a lone value into a list where one is expected."""

    def __post_init__(self) -> None:
        for item in fields(self):
            if (value := getattr(self, item.name)) is not item.default and (declared := item.metadata.get("option")):
                object.__setattr__(self, item.name, _checked(item.name, value, item.type, declared))

    @classmethod
    def of(cls, keywords: dict[str, Any], others: Collection[str] = ()) -> Self:
        """From a caller's keywords, among which None means the default. `others` are its further parameters."""
        known = [item.name for item in fields(cls)]
        for name in keywords.keys() - known:
            raise UnknownKeywordError(f'the keyword "{name}" is unknown; {suggestion(name, [*known, *others])}')
        return cls(**{name: value for name, value in keywords.items() if value is not None})

    def changed(self) -> list[str]:
        """The options that are not at their defaults."""
        declared = [item for item in fields(self) if "option" in item.metadata and item.default is not MISSING]
        return [item.name for item in declared if getattr(self, item.name) != item.default]

    def require_only(self, suited: Collection[str], subject: str) -> None:
        for name in self.changed():
            if name not in suited:
                keyword = f"{name}=False" if getattr(self, name) is False else name
                raise InputError(f"`{keyword}` does not apply to {subject}")


def _checked(name: str, value: Any, kind: Any, declared: Declaration) -> Any:
    if get_origin(kind) is Sequence:
        (inner,) = get_args(kind)
        return tuple(_checked(name, item, inner, declared) for item in np.ravel(value).tolist())
    kinds = get_args(kind) or (kind,)
    if value is None or (callable(value) and any(map(get_origin, kinds))):
        return value
    if kinds[0] is int and isinstance(value, Real) and not isinstance(value, Integral) and value % 1 == 0:
        value = int(float(value))
    expected, words = KINDS.get(kinds[0], (object, ""))
    if not isinstance(value, expected):
        raise InputError(f"`{name}` takes {words}, not {value!r}")
    if declared.choices:
        require_choice(name, value, declared.choices)
    if declared.between:
        require_range(name, value, *declared.between)
    return kinds[0](value) if kinds[0] in (int, float) else value


@datatype
class Seeded(Options):
    seed: int = option(0, "Seed of any random step.", "N", between=(0, 2**32 - 1))
