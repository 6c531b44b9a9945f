"""Dates and times. Arrow reads ISO 8601; any other cell is cut into a day, for `strptime`, and a time."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import SECONDS_PER_DAY
from penalize_cli.io.arrow import floats, from_numpy
from penalize_cli.io.levels import AmbiguousError, Levels, matching
from penalize_cli.io.spelling import DATE, TIME, Spelling

# The orders of a day's fields. They are compared with every separator made a slash.
DAYS = ("%Y/%m/%d", "%Y/%m", *(f"{fields}/%{year}" for year in "Yy" for fields in ("%d/%m", "%m/%d", "%d/%b", "%b")))
DAYS += ("%b/%d/%Y",)
_DAY_AND_TIME = re.compile(rf"(.*?)(?:(?:^|,?[ T]){TIME})?", re.DOTALL)


def as_dates(levels: Levels, spelling: Spelling) -> tuple[Array, Spelling] | None:
    """The column in seconds since 1970 or since midnight, or None if its kind is open and most of it is no date."""
    if given := spelling.date_format:
        example = levels.cells[int(levels.rows.argmax())].as_py()
        if np.isfinite(_strptime(example, given)) or np.isfinite(_strptime(levels.cells[-1].as_py(), given)):
            seconds = np.array([_strptime(cell, given) for cell in levels.cells.to_pylist()])
            if levels.share(np.isfinite(seconds)) >= 0.5:
                levels.require_all(np.isfinite(seconds), f"a date in the form {given}")
                return levels.spread(seconds), spelling
    if spelling.kind is None and levels.share(matching(levels.cells, DATE)) < 0.5:
        return None
    filled = pc.if_else(from_numpy(levels.missing), pa.nulls(1)[0], levels.cells)
    for unit, per_second, zone in (("us", 1e6, None), ("us", 1e6, "UTC"), ("ns", 1e9, None), ("ns", 1e9, "UTC")):
        with suppress(pa.ArrowInvalid):
            filled[:100].cast(pa.timestamp(unit, zone))  # a cast that fails costs as much as one that does not
            return levels.spread(floats(filled.cast(pa.timestamp(unit, zone)).cast(pa.int64())) / per_second), spelling
    return _by_day_and_time(levels, spelling)


def _by_day_and_time(levels: Levels, spelling: Spelling) -> tuple[Array, Spelling] | None:
    cut = [match.groups() for cell in levels.cells.to_pylist() if (match := _DAY_AND_TIME.fullmatch(cell))]
    times = np.array([_since_midnight(*fields[1:]) for fields in cut])
    days, index = np.unique(np.array([fields[0] for fields in cut], object), return_inverse=True)
    if spelling.kind == "clock" or levels.share((days == "")[index] & np.isfinite(times)) >= 0.5:
        levels.require_all((days == "")[index] & np.isfinite(times), "a time of day")
        return levels.spread(times % SECONDS_PER_DAY), replace(spelling, kind="clock")

    given, slashed = _slashed(spelling.date_format or ""), [_slashed(day) for day in days]
    dotted = levels.share(np.array(["." in day for day in days])[index]) > 0.5  # with points, the day comes first
    forms = [form for form in DAYS if not (dotted and form.startswith("%m"))]
    if given and any(np.isfinite(_strptime(day, given)) for day in slashed):
        forms = [given]
    readings = {form: np.array([_strptime(day, form) for day in slashed])[index] + times for form in forms}
    shares = {form: levels.share(np.isfinite(seconds)) for form, seconds in readings.items()}
    form, *rivals = (form for form, share in shares.items() if share == max(shares.values()))
    if spelling.kind is None and shares[form] < 0.5:
        return None
    levels.require_all(np.isfinite(readings[form]), "a date")
    for rival in rivals:
        if (differs := (readings[rival] != readings[form]) & ~levels.missing).any():
            advice = f'which may have the day or the month first; pass `date_format` "{form}" or "{rival}"'
            raise AmbiguousError(f"{levels.cite(differs)}, {advice}", "date")
    return levels.spread(readings[form]), spelling if rivals else replace(spelling, date_format=form)


def _slashed(day: str) -> str:
    return re.sub(r"[-/., ]+", "/", re.sub(r"(?<=[A-Za-z]{3})[A-Za-z]+", "", day))


def _since_midnight(*fields: str | None) -> float:
    hour, minute, second, half, zone_hours, zone_minutes = fields
    hours, minutes, seconds = float(hour or 0), float(minute or 0), float(second or 0)
    if hours > (12 if half else 23) or minutes > 59 or seconds >= 62:
        return np.nan
    if half:
        hours = hours % 12 + 12 * (half in "Pp")
    ahead = 60 * float(zone_hours) + float(zone_hours[0] + (zone_minutes or "0")) if zone_hours else 0
    return 60 * (60 * hours + minutes - ahead) + seconds


def _strptime(cell: str, form: str) -> float:
    try:
        moment = datetime.strptime(cell, form)
    except (ValueError, re.error):
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
