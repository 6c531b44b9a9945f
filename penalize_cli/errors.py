"""The one exception that users see, and helpers that word it."""

import difflib
import importlib.util
from collections.abc import Collection, Iterable

BAD_INPUT, CHECK_FAILED, INTERRUPTED = 2, 3, 130  # exit statuses


class InputError(ValueError):
    """Bad usage or input. The message gives the fact, the likely cause and what mends it."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, separated by commas."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Collection[str]) -> str:
    """Advice for a name that is not among the known ones: the nearest, else the choices."""
    folded = {choice.casefold(): choice for choice in known}
    nearest = difflib.get_close_matches(name.casefold(), folded, n=1)
    return f'did you mean "{folded[nearest[0]]}"?' if nearest else f"choose from {listing(known, 30)}"


def require_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f'{option} "{value}" is unknown; {suggestion(value, choices)}')


def require_range(option: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise InputError(f"{option} must lie between {low:,} and {high:,}, not {value}")


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def require_extra(module: str, extra: str, purpose: str) -> None:
    if not is_installed(module):
        raise InputError(f'{purpose} needs {module} (the "{extra}" extra): pip install {module}')
