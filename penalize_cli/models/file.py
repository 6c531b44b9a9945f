"""The model file: JSON that mirrors the dataclasses, field by field. docs/models.md describes it.

Reading builds only the classes listed here, from numbers and text. A field that is added needs a default, so that
older files still open. A field that would change an older release's predictions is refused by it, as unknown.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin

import numpy as np

from penalize_cli.data.arrays import Array, Indices
from penalize_cli.data.columns import Column
from penalize_cli.data.errors import InputError
from penalize_cli.models import curves, densities, kernel_density, mixture, periodic, predictors, process, sums
from penalize_cli.models.function import Function
from penalize_cli.models.model import Model
from penalize_cli.terms.term import Term

FORMAT, VERSION = "penalize-model", 1
MAX_BYTES = 2 << 30
MODULES = (curves, periodic, predictors, process, sums, densities, kernel_density, mixture)
KINDS: dict[str, type] = {kind.kind: kind for module in MODULES for kind in module.KINDS}
KINDS |= {kind.kind: kind for kind in predictors.TERM_KINDS}

Models = Mapping[str | None, Model]  # by group; None where there are no groups


def write_models(path: Path, models: Models, by: str | None = None) -> None:
    entries = [{"group": group} | _encoded(model) for group, model in models.items()]
    try:
        text = json.dumps({"format": FORMAT, "version": VERSION, "by": by, "models": entries}, allow_nan=False)
    except ValueError:
        raise InputError("the model holds a number that is not finite, so it cannot be saved") from None
    path.write_text(text + "\n", "ascii")


def read_models(path: Path) -> tuple[Models, str | None]:
    """The models, and the name of the column that groups them."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GB for a model file")
        text = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not a whole model file: it is cut short, or not JSON; `save` writes one") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path} is not a model of penalize; `save` writes one")
    if type(version := content.get("version")) is int and version > VERSION:
        raise InputError(f"{path} has version {version} and this release reads up to {VERSION}; upgrade penalize")
    try:
        return _models(content)
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        fault = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"{path} is damaged, or from a later release ({fault}); save the model again") from None


def _models(content: dict[str, Any]) -> tuple[Models, str | None]:
    _require(_decoded(int, content["version"], "version") >= 1, "version")
    by, models = _decoded(str | None, content["by"], "by"), {}
    for entry in _decoded(tuple[dict, ...], content["models"], "models"):
        group = _decoded(str | None, entry.pop("group"), "group")
        _require(group not in models and (group is None) == (by is None), "group")
        models[group] = _decoded(Model, entry, "models")
        _require(models[group].is_sound() and _predicts(models[group]), "models")
    _require(len(models) > 0, "models")
    return models, by


def _predicts(model: Model) -> bool:
    """Numbers that are finite one by one may still overflow together."""
    ends = [Column(v.name, np.array([v.low, v.high]), v.kind, v.levels) for v in model.variables]
    with np.errstate(all="ignore"):
        return bool(np.isfinite(next(iter(model.predict(ends).columns.values()))).all())


def _encoded(value: Any) -> Any:
    if is_dataclass(value):
        kind: dict[str, Any] = {"kind": value.kind} if isinstance(value, Function | Term) else {}
        return kind | {item.name: _encoded(getattr(value, item.name)) for item in fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_encoded(item) for item in value] if isinstance(value, tuple | list) else value


def _decoded(kind: Any, value: Any, name: str) -> Any:
    """The value as the type `kind`, which it must fit."""
    origin, inner = get_origin(kind), get_args(kind)
    if kind in (Array, Indices):
        array = np.array(value)
        numeric = array.dtype.kind in ("i" if kind is Indices else "if") or not array.size
        _require(isinstance(value, list) and numeric and np.isfinite(array).all(), name)
        return array.astype(int if kind is Indices else float)
    if type(None) in inner or origin is UnionType:
        return None if value is None else _decoded(inner[0], value, name)
    if origin is tuple:
        return tuple(_decoded(inner[0], item, name) for item in _decoded(list, value, name))
    if kind in (Function, Term) or hasattr(kind, "__dataclass_fields__"):
        given = dict(_decoded(dict, value, name))
        if issubclass(kind, Function | Term):
            base, kind = kind, KINDS[given.pop("kind")]
            _require(issubclass(kind, base), "kind")
        types = {item.name: item.type for item in fields(kind)}
        for item in fields(kind):
            _require(item.name in given or item.default is not MISSING, item.name)
        return kind(**{key: _decoded(types[key], item, key) for key, item in given.items()})
    if kind is float:
        _require(type(value) in (int, float) and math.isfinite(value), name)
        return float(value)
    _require(value in inner if origin is Literal else type(value) is kind, name)
    return value


def _require(holds: Any, name: str) -> None:
    if not holds:
        raise ValueError(f'"{name}" is not as it should be')
