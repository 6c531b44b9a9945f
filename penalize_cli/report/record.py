"""The JSON record, whose fields are listed in docs/fields.toml."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from penalize_cli.data.doubts import Doubt
from penalize_cli.report.content import Report, rows_of
from penalize_cli.report.wording import Spelling, sentence

Record = dict[str, Any]

FIELDS = ("family", "n", "assumed", "selected", "lambda_hat", "lambda_used", "calibration", "baselines")


def plain(value: Any) -> Any:
    """The value in JSON's own types, with None for a number that is not finite."""
    if type(value) in (str, int, bool):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def _messages(doubts: Iterable[Doubt], spell: Spelling) -> list[dict[str, str]]:
    worded = dict.fromkeys((doubt.code, sentence(doubt, spell)) for doubt in doubts)
    return [{"code": code, "message": message} for code, message in worded]


def verdict_fields(doubts: Sequence[Doubt], spell: Spelling) -> Record:
    warnings = _messages((doubt for doubt in doubts if doubt.is_warning), spell)
    notes = _messages((doubt for doubt in doubts if not doubt.is_warning), spell)
    return {"verdict": "doubtful" if warnings else "ok", "warnings": warnings, "notes": notes}


def record_of(report: Report, spell: Spelling = str) -> Record:
    table = rows_of(plain(report.table) | {"selected": [i == report.index for i in range(len(report.table["model"]))]})
    fields = {name: getattr(report, name) for name in FIELDS} | verdict_fields(report.doubts, spell) | report.extra
    return plain(fields) | {"table": table}
