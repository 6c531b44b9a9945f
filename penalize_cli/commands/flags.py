"""Options ▶ flags: the one place that knows how the command line spells them."""

import inspect
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import Field, fields
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

from typer import Argument, Option

from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Declaration, Options
from penalize_cli.report.console import spelt

RENAMED = {"constant": "lambda", "rules": "rule", "all_rows": "all"}  # Python reserves the word, or takes a list
OPPOSITES = {"all_columns": "--numeric-columns"}
MOST_NUMBERS = 5000
FIRST_PANELS = (None, "Columns", "Output")  # of the help: what every user needs


class Without(tuple[str, ...]):
    """Annotates a command's options with the names of those that it does not offer."""

    def __new__(cls, *names: str) -> "Without":
        return super().__new__(cls, names)


class Help(dict[str, str]):
    """Annotates them with the help of those that mean something else to it."""


def flag(keyword: str, negated: bool = False) -> str:
    if negated and keyword in OPPOSITES:
        return OPPOSITES[keyword]
    return "--" + "no-" * negated + RENAMED.get(keyword, keyword).replace("_", "-")


def as_flags(text: str) -> str:
    """A message with `max_dim` and `family=ridge` spelt as flags. What stands in double quotes is the user's."""

    def as_flag(match: re.Match[str]) -> str:
        keyword, value = match.groups()
        if keyword is None:
            return match[0]
        return flag(keyword, value == "False") + ("" if value in (None, "True", "False") else f" {value}")

    return re.sub(r'"[^"]*"|`([a-z_]+)(?:=([^`]+))?`', as_flag, text)


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer a flag for each option of the command's parameters, which are `Options`, and rebuild them."""
    classes = dict[str, Any]()
    declared = list[tuple[Field[Any], str | None]]()
    for name, parameter in inspect.signature(command).parameters.items():
        classes[name], *marks = get_args(parameter.annotation) or [parameter.annotation]
        left_out = [keyword for mark in marks if isinstance(mark, Without) for keyword in mark]
        texts = next((mark for mark in marks if isinstance(mark, Help)), Help())
        declared += [(item, texts.get(item.name)) for item in _declared(classes[name]) if item.name not in left_out]
    declared.sort(key=lambda pair: pair[0].metadata["option"].panel not in FIRST_PANELS)
    offered = {item.name: _parameter(item, text) for item, text in declared}

    @wraps(command)
    def wrapper(**given: Any) -> None:
        command(**{name: _built(kind, given) for name, kind in classes.items()})

    wrapper.__signature__ = inspect.Signature(list(offered.values()))  # type: ignore[attr-defined]
    wrapper.__annotations__ = {name: parameter.annotation for name, parameter in offered.items()}
    return wrapper


def _is_options(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Options)


def _declared(kind: Any) -> Iterator[Field[Any]]:
    for item in fields(kind):
        if _is_options(item.type):
            yield from _declared(item.type)
        elif "option" in item.metadata:
            yield item


def _parameter(item: Field[Any], text: str | None) -> inspect.Parameter:
    declared: Declaration = item.metadata["option"]
    kind = (get_args(item.type) or (item.type,))[0]
    default = item.default
    name = flag(item.name)
    text = text or declared.help
    if declared.choices:
        text += f" One of: {', '.join(declared.choices)}."
    if get_origin(item.type) is Sequence:
        kind = list[str]
        default = None
    elif kind is bool and default is not False:
        name = f"{name}/{flag(item.name, negated=True)}"
    if item.name == "files":
        shown = Argument(metavar=declared.metavar, help=text)
    else:
        shown = Option(name, metavar=declared.metavar or "", help=spelt(as_flags(text)), rich_help_panel=declared.panel)
    annotation = Annotated[kind | None, shown]  # type: ignore[valid-type]
    return inspect.Parameter(item.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _built(kind: Any, given: dict[str, Any]) -> Any:
    values = {}
    for item in fields(kind):
        if _is_options(item.type):
            values[item.name] = _built(item.type, given)
        elif "option" in item.metadata and (value := given.get(item.name)) is not None:
            values[item.name] = _listed(item, value) if get_origin(item.type) is Sequence else value
    return kind(**values)


def _listed(item: Field[Any], texts: list[str]) -> Sequence[Any]:
    """Numbers and choices may also come between commas. Names may hold commas, so they are left whole."""
    (kind,) = get_args(item.type)
    declared = item.metadata["option"]
    parts = [part.strip() for text in texts for part in text.split(",")]
    if kind is str:
        return parts if declared.choices else texts
    numbers = [number for part in parts for number in _numbers(item.name, part, declared.geometric)]
    return [round(number) if kind is int and math.isfinite(number) else number for number in numbers]


def _numbers(keyword: str, text: str, geometric: bool) -> list[float]:
    """A number, or FIRST:LAST:COUNT for an even or a geometric series."""
    try:
        if ":" not in text:
            return [float(text)]
        first, last, count = map(float, text.split(":"))
        if not (2 <= count <= MOST_NUMBERS and count.is_integer()):
            raise ValueError
        shares = [k / (count - 1) for k in range(int(count))]
        return [first * math.pow(last / first, s) if geometric else first + (last - first) * s for s in shares]
    except (ValueError, ArithmeticError):
        raise InputError(
            f'`{keyword}` "{text}" is neither a number nor FIRST:LAST:COUNT with a count from 2 to {MOST_NUMBERS:,}'
        ) from None
