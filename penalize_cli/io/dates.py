"""Dates and times, in ISO form or as spreadsheets write them."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import SECONDS_PER_DAY, Column, date_column
from penalize_cli.data.errors import InputError
from penalize_cli.io.levels import Levels, matching
from penalize_cli.io.spelling import DATE

DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%Y/%m", "%d.%m.%Y", "%d.%m.%y"),
    *(f"{order}{year}" for year in ("%Y", "%y") for order in ("%d/%m/", "%m/%d/", "%d-%m-", "%m-%d-")),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
    *("%b %Y", "%B %Y", "%b-%y", "%b-%Y"),
)
TIMES = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%H:%M:%S%z", "%H:%M:%S %Z")
FORMATS = (*DAYS, *TIMES, *(day + gap + time for day in DAYS for gap in (" ", ", ", "T") for time in TIMES))


def as_dates(text: Column, date_format: str | None) -> Column | None:
    """The column as dates, or None if most of it is something else."""
    levels = Levels(text)
    given = _parse(levels, date_format) if date_format else None
    if given is not None and levels.share(np.isfinite(given)) >= 0.5:
        levels.require_all(np.isfinite(given), f"a date in the form {date_format}")
        return date_column(text.name, levels.spread(given))
    datelike = matching(levels.cells, DATE)
    if levels.share(datelike) < 0.5:
        return None
    if (iso := _parse_iso(levels)) is not None:
        return date_column(text.name, levels.spread(iso))

    example = levels.cells[int(np.argmax(datelike))].as_py()
    readings = {form: _parse(levels, form) for form in FORMATS if np.isfinite(_seconds(example, form))}
    shares = {form: levels.share(np.isfinite(seconds)) for form, seconds in readings.items()}
    if not shares or max(shares.values()) < 0.5:
        return None
    form, *rivals = (form for form, share in shares.items() if share == max(shares.values()))
    levels.require_all(np.isfinite(readings[form]), "a date")
    for rival in rivals:
        if (differs := (readings[rival] != readings[form]) & ~levels.missing).any():
            raise InputError(
                f"{levels.cite(differs)}, which may have the day or the month first; "
                f'pass `date_format` "{form}" or "{rival}"'
            )
    if form in TIMES:
        return Column(text.name, levels.spread(readings[form] % SECONDS_PER_DAY), "clock")
    return date_column(text.name, levels.spread(readings[form]))


def with_dates(labels: Column, date_format: str | None) -> Column:
    """Labels as they are written, which also know their dates if they all plainly are dates."""
    with suppress(InputError):
        return replace(labels, dates=as_dates(labels.holding(np.arange(len(labels.levels))), date_format))
    return labels


def _parse_iso(levels: Levels) -> Array | None:
    cells = pc.if_else(levels.missing, None, levels.cells)
    for zone in (None, "UTC"):
        try:
            ticks = cells.cast(pa.timestamp("us", zone)).cast(pa.int64())
        except pa.ArrowInvalid:
            continue
        return ticks.to_numpy(zero_copy_only=False) / 1e6
    return None


def _parse(levels: Levels, form: str) -> Array:
    return np.array([_seconds(cell, form) for cell in levels.cells.to_pylist()])


def _seconds(cell: str, form: str) -> float:
    try:
        moment = datetime.strptime(cell, form)
    except (ValueError, re.error):
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
