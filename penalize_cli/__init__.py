"""Model and bandwidth selection with no constant to tune.

`slope`, `pco`, `lepski`, `changes` and `oracle_check` take arrays or tables, and return the record that the commands
print. Its `model` predicts and can be saved; `load` opens a saved one. `estimators` has them for scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from penalize_cli.data.errors import InputError

if TYPE_CHECKING:
    from penalize_cli.api import Model, Record, changes, lepski, load, oracle_check, pco, slope

__version__ = "0.2.0"
__all__ = ["InputError", "Model", "Record", "__version__", "changes", "lepski", "load", "oracle_check", "pco", "slope"]


def __getattr__(name: str) -> Any:
    # Deferred, so that the command can configure numpy's threads before numpy loads.
    if name == "estimators":
        return import_module(f"{__name__}.estimators")
    if name in __all__:
        return getattr(import_module(f"{__name__}.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "estimators"]


# `changes` names both a function and the folder behind it. Python binds a folder to its name only when it is first
# imported, so that is done here, and undone: the name is then the function's for good.
import_module(f"{__name__}.changes")
del globals()["changes"]
