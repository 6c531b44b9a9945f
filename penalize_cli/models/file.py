"""The model file, which docs/model-file.md describes.

Reading builds only the classes listed here, from numbers and text, with the fields that `format.py` lists.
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
from penalize_cli.data.errors import InputError
from penalize_cli.losses import LOSSES, Loss
from penalize_cli.models import (
    additive,
    curves,
    densities,
    kernel_density,
    mixture,
    predictors,
    process,
    sums,
    trees,
    version1,
)
from penalize_cli.models.format import field_names
from penalize_cli.models.function import Function
from penalize_cli.models.groups import Models
from penalize_cli.models.model import Model
from penalize_cli.terms.term import Term

FORMAT = "penalize-model"
VERSION = 2
MAX_BYTES = 2 << 30
MODULES = (additive, curves, predictors, process, sums, densities, kernel_density, mixture, trees)
KINDS: dict[str, type] = {kind.kind: kind for module in MODULES for kind in module.KINDS}
KINDS |= {kind.kind: kind for kind in additive.TERM_KINDS}

TAGGED: dict[type, Mapping[str, type]] = {Function: KINDS, Term: KINDS, Loss: LOSSES}  # these say their `kind`
DAMAGE = (ValueError, TypeError, LookupError, ArithmeticError, RecursionError)


def write_models(path: Path, models: Models) -> None:
    """What is written has been read back, so a model that would not open is refused while its data are at hand."""
    entries = [{"group": list(group)} | _encoded(model, "models") for group, model in models.members.items()]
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
    if type(version := content.get("version")) is int and version > VERSION:
        raise InputError(f"{path} has version {version} and this release reads up to {VERSION}; upgrade penalize")
    try:
        return _models(version1.upgraded(content) if version == 1 else content)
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
        members[group] = _decoded(Model, entry, "models")
        _require(members[group].is_sound() and _predicts(members[group]), "models")
    _require(members, "models")
    return Models(members, by)


def _predicts(model: Model) -> bool:
    """Numbers that are finite one by one may still overflow together."""
    with np.errstate(all="ignore"):
        columns = model.predict(model.ends()).columns.values()
    return all(np.isfinite(values).all() for values in columns if values.dtype.kind == "f")


def _encoded(value: Any, name: str) -> Any:
    if is_dataclass(value):
        tag = value.name if isinstance(value, Loss) else value.kind if isinstance(value, Function | Term) else None
        content = {key: _encoded(getattr(value, key), key) for key in field_names(tag, name)}
        lost = [item.name for item in fields(value) if item.compare and item.name not in content]
        assert not lost, f"models/format.py lacks {lost} of {tag or name}"
        return content if tag is None else {"kind": tag} | content
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_encoded(item, name) for item in value] if isinstance(value, tuple | list) else value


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
    if kind in TAGGED or hasattr(kind, "__dataclass_fields__"):
        given = dict(_decoded(dict, value, name))
        tag = None
        for base in [base for base in TAGGED if issubclass(kind, base)]:
            tag = given.pop("kind")
            kind = TAGGED[base][tag]
            _require(issubclass(kind, base), "kind")
        types = {item.name: item.type for item in fields(kind) if item.name in field_names(tag, name)}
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
