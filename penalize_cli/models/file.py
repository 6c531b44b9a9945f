"""Writing and reading a model file. Reading builds only the objects of its format, from numbers and text."""

import json
import math
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Literal, get_args, get_origin

import numpy as np

from penalize_cli.data.arrays import Array, Indices
from penalize_cli.data.errors import InputError
from penalize_cli.losses import LOSSES, Loss
from penalize_cli.models.format import FIELDS, KINDS, VERSION, from_version_1
from penalize_cli.models.function import Function
from penalize_cli.models.groups import Models
from penalize_cli.models.model import Model
from penalize_cli.terms.term import Term

FORMAT = "penalize-model"
MAX_BYTES = 2 << 30
TAGS = {item: tag for tag, (item, _) in KINDS.items()}
DAMAGE = (ValueError, TypeError, LookupError, ArithmeticError, RecursionError)


def write_models(path: Path, models: Models) -> None:
    """What is written has been read back, so a model that would not open is refused while its data are at hand."""
    entries = [{"group": list(group)} | _encoded(model) for group, model in models.members.items()]
    content = {"format": FORMAT, "version": VERSION, "by": list(models.by), "models": entries}
    try:
        _models(content)
    except DAMAGE as error:
        raise InputError(f"the model cannot be saved, since it would not open again ({error}); try another") from None
    path.write_text(json.dumps(content, allow_nan=False) + "\n", "ascii")


def read_models(path: Path) -> Models:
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
    version = content.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(f"{path} has version {version} and this release reads up to {VERSION}; upgrade penalize")
    try:
        return _models(from_version_1(content) if version == 1 else content)
    except DAMAGE as error:
        fault = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"{path} is damaged, or from a later release ({fault}); save the model again") from None


def _models(content: dict[str, Any]) -> Models:
    _require(_decoded(int, content["version"], "version") >= 1, "version")
    by = _decoded(tuple[str, ...], content["by"], "by")
    members = {}
    for entry in map(dict, _decoded(tuple[dict, ...], content["models"], "models")):
        group = _decoded(tuple[str, ...], entry.pop("group"), "group")
        _require(group not in members and len(group) == len(set(by)) == len(by), "group")
        model = members[group] = _decoded(Model, entry, "models")
        with np.errstate(all="ignore"):
            _require_sound(model, sum(1 + variable.marked for variable in model.variables), "models")
    _require(members, "models")
    return Models(members, by)


def _require_sound(value: Any, width: int, name: str) -> None:
    """Of every object within this one, from the innermost outwards."""
    if isinstance(value, tuple):
        for item in value:
            _require_sound(item, width, name)
    elif is_dataclass(value):
        for item in fields(value):
            _require_sound(getattr(value, item.name), width, item.name)
        _require(not hasattr(value, "is_sound") or value.is_sound(width), name)


def _encoded(value: Any) -> Any:
    if isinstance(value, Loss):
        return {"kind": value.name} | {name: _encoded(item) for name, item in value.parameters.items()}
    if is_dataclass(value):
        content = {name: _encoded(getattr(value, name)) for name in FIELDS[type(value)].split()}
        return {"kind": TAGS[type(value)]} | content if type(value) in TAGS else content
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [*map(_encoded, value)] if isinstance(value, tuple | list) else value


def _decoded(kind: Any, value: Any, name: str) -> Any:
    """The value as the type `kind`, which it must fit."""
    origin = get_origin(kind)
    inner = get_args(kind)
    if kind in (Array, Indices):
        array = np.array(value)
        numeric = array.dtype.kind in ("i" if kind is Indices else "if") or not array.size
        _require(isinstance(value, list) and numeric and np.isfinite(array).all(), name)
        return array.astype(int if kind is Indices else float)
    if type(None) in inner or origin is UnionType:
        return None if value is None else _decoded(inner[0], value, name)
    if origin is tuple:
        return tuple(_decoded(inner[0], item, name) for item in _decoded(list, value, name))
    if kind in FIELDS or kind in (Function, Term, Loss):
        return _object(kind, dict(_decoded(dict, value, name)))
    if kind is float:
        _require(type(value) in (int, float) and math.isfinite(value), name)
        return float(value)
    _require(value in inner if origin is Literal else type(value) is kind, name)
    return value


def _object(expected: Any, given: dict[str, Any]) -> Any:
    kind: Any = expected
    if expected is Loss:
        kind = LOSSES[given.pop("kind")]
    elif issubclass(expected, Function | Term):
        kind = KINDS[given.pop("kind")][0]
        _require(issubclass(kind, expected), "kind")
    types = {item.name: item.type for item in fields(kind) if expected is Loss or item.name in FIELDS[kind].split()}
    return kind(**{name: _decoded(types[name], item, name) for name, item in given.items()})


def _require(holds: Any, name: str) -> None:
    if not holds:
        raise ValueError(f'"{name}" is not as it should be')
