"""Model and bandwidth selection with no constant to tune.

`slope`, `pco`, `lepski` and `oracle_check` take arrays and return the record that the commands print.
"""

from typing import TYPE_CHECKING, Any

from penalize_cli.data.errors import InputError

if TYPE_CHECKING:
    from penalize_cli.api import lepski, oracle_check, pco, slope

__version__ = "0.2.0"
__all__ = ["InputError", "__version__", "lepski", "oracle_check", "pco", "slope"]


def __getattr__(name: str) -> Any:
    # Deferred, so that the command can configure numpy's threads before numpy loads.
    if name in __all__:
        from penalize_cli import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
