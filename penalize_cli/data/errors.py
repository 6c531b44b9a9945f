"""The one exception that users see, and the checks that raise it."""

import importlib.util
from collections.abc import Collection

from penalize_cli.data.text import suggestion

BAD_INPUT = 2  # exit statuses
CHECK_FAILED = 3


class InputError(ValueError):
    """Bad usage or input. The message gives the fact, the likely cause and what mends it.

    It names an option by its keyword in backticks, as in `max_dim` or `family=ridge`, which the command line respells.
    """


def require_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f'`{option}` "{value}" is unknown; {suggestion(value, choices)}')


def require_range(option: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise InputError(f"`{option}` must lie between {low:,} and {high:,}, not {value}")


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def require_extra(module: str, extra: str, purpose: str) -> None:
    if not is_installed(module):
        raise InputError(f'{purpose} needs {module} (the "{extra}" extra): pip install {module}')
