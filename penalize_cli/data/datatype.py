"""A frozen dataclass that is quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which would be a quarter of a short run. Here only
`__init__` is compiled. The others are shared, and it is mypy that refuses an assignment to a field.
"""

from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, TypeVar, dataclass_transform

Item = TypeVar("Item")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def datatype(cls: type[Item]) -> type[Item]:
    for name, method in {"__eq__": _equals, "__hash__": _hash, "__repr__": _repr}.items():
        setattr(cls, name, method)
    return dataclass(eq=False, repr=False)(cls)


@cache
def _compared(cls: type) -> list[str]:
    return [each.name for each in fields(cls) if each.compare]


def _values(item: Any) -> tuple[Any, ...]:
    return tuple([getattr(item, name) for name in _compared(item.__class__)])


def _equals(item: Any, other: Any) -> bool:
    return _values(item) == _values(other) if type(item) is type(other) else NotImplemented


def _hash(item: Any) -> int:
    return hash(_values(item))


def _repr(item: Any) -> str:
    shown = ", ".join(f"{each.name}={getattr(item, each.name)!r}" for each in fields(item) if each.repr)
    return f"{type(item).__qualname__}({shown})"
