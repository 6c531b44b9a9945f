"""The JSON record, whose fields are listed in docs/output.md."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from penalize_cli.message import Message
from penalize_cli.selection import Selection

SCHEMA = 1

Record = dict[str, Any]


def plain(value: Any) -> Any:
    """The value in JSON's own types, with None for a number that is not finite."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def _messages(messages: Sequence[Message]) -> list[dict[str, str]]:
    return [message._asdict() for message in dict.fromkeys(messages)]


def record_of(selection: Selection) -> Record:
    columns = plain(selection.table)
    table = [dict(zip(columns, row, strict=True), selected=False) for row in zip(*columns.values(), strict=True)]
    table[selection.index]["selected"] = True
    fields = {
        "schema": SCHEMA,
        "command": selection.command,
        "family": selection.family,
        "n": selection.n,
        "assumed": selection.assumed,
        "selected": selection.selected,
        "lambda_hat": selection.lambda_hat,
        "lambda_used": selection.lambda_used,
        "calibration": selection.calibration,
        "baselines": selection.baselines,
        "verdict": "doubtful" if selection.warnings else "ok",
        "warnings": _messages(selection.warnings),
        "notes": _messages(selection.notes),
        **selection.extra,
    }
    return plain(fields) | {"table": table}
