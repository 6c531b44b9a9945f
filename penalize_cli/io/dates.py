"""Dates and times as text. Arrow reads ISO 8601, and `strptime` the day and the time of any other cell."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import SECONDS_PER_DAY
from penalize_cli.io.arrow import floats, from_numpy, strings
from penalize_cli.io.levels import AmbiguousError, Levels, matching
from penalize_cli.io.spelling import DATE, QUARTER, TIME, WEEKDAY, Spelling
from penalize_cli.io.zones import Times, seconds_ahead

# The orders of a day's fields. They are compared with every separator made a slash.
DAYS = ("%Y/%m/%d", "%Y/%m", "%YM%m", "%m/%Y", "%b/%d/%Y")
DAYS_WITH_YEAR = tuple(f"{fields}/%{year}" for year in "Yy" for fields in ("%d/%m", "%m/%d", "%d/%b", "%b"))
CLOCKS = ("%H:%M", "%I:%M%p", "%H:%MAM", "")
RARE = "%y/%m/%d"  # so it rivals the other orders only where it alone puts the rows in order, or closer together
FIRST_YEAR = 1950  # of those that two digits stand for, unless the rows show otherwise
FEWEST_IN_ORDER = 6  # dates, which chance puts in order once in 360 times
DAY_AND_TIME = rf"(?s)^(?:{WEEKDAY})?(?P<day>.*?)(?:(?:^|,?[ T]){TIME})?$"


def as_dates(levels: Levels, spelling: Spelling) -> tuple[Times, Spelling] | None:
    """The column as times since 1970 or since midnight, or None if its kind is open and most of it is no date."""
    found = as_told(levels, spelling)
    if not found and (spelling.kind or levels.share(matching(levels.cells, DATE)) >= 0.5):
        found = _as_iso(levels, spelling) or _by_day_and_time(levels, spelling)
    if not found:
        return None
    times, spelling = found
    return Times(levels.spread(times.local), levels.spread(times.ahead)), spelling


def as_told(levels: Levels, spelling: Spelling) -> tuple[Times, Spelling] | None:
    form = spelling.date_format
    examples = (levels.cells[i].as_py() for i in (int(levels.rows.argmax()), -1))
    if not form or all(np.isnan(_strptime(example, form)[0]) for example in examples):
        return None
    local, ahead = np.array([_strptime(cell, form) for cell in levels.cells.to_pylist()]).T
    if levels.share(np.isfinite(local)) < 0.5:
        return None
    levels.require_all(np.isfinite(local), f"a date in the form {form}")
    if "%y" in form:
        local, spelling = _in_its_century(levels, local, spelling)
    return Times(local, ahead), spelling


def _as_iso(levels: Levels, spelling: Spelling) -> tuple[Times, Spelling] | None:
    cells = pc.if_else(from_numpy(levels.missing), pa.nulls(1)[0], levels.cells)
    for unit, per_second, zone in (("us", 1e6, None), ("us", 1e6, "UTC"), ("ns", 1e9, None), ("ns", 1e9, "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(pa.timestamp(unit, zone))  # a cast that fails costs as much as one that does not
            seconds = floats(cells.cast(pa.timestamp(unit, zone)).cast(pa.int64())) / per_second
            if zone is None:
                return Times(seconds, np.full(len(seconds), np.nan)), spelling
            ahead = _each(pc.utf8_slice_codeunits(levels.cells, -6), seconds_ahead)
            return Times(seconds + ahead, ahead), spelling
    return None


def _by_day_and_time(levels: Levels, spelling: Spelling) -> tuple[Times, Spelling] | None:
    day, clock, second, half, year, zone, late = pc.extract_regex(
        levels.cells.cast(pa.string()), DAY_AND_TIME
    ).flatten()
    nothing = strings([""])[0]
    times = _each(pc.binary_join_element_wise(clock, half, nothing), _since_midnight)
    times += floats(pc.utf8_lpad(second, 1, "0"))
    ahead = _each(zone, lambda zone: seconds_ahead(zone) if zone else np.nan)
    written = pc.binary_join_element_wise(day, year, late, nothing).dictionary_encode()
    days = np.array(written.dictionary.to_pylist(), object)
    index = floats(written.indices).astype(int)
    is_clock = (days == "")[index] & np.isfinite(times)
    if spelling.kind == "clock" or levels.share(is_clock) >= 0.5:
        levels.require_all(is_clock, "a time of day")
        return Times(times, ahead), replace(spelling, kind="clock")

    slashed = [_slashed(day) for day in days]
    dotted = levels.share(np.array(["." in day for day in days])[index]) > 0.5  # with points, the day comes first
    forms = [form for form in (*DAYS, *DAYS_WITH_YEAR, RARE) if not (dotted and form.startswith("%m/%d"))]
    given = _slashed(spelling.date_format or "").partition("/%H")[0]
    told = [given.replace("%y", "%Y"), given.replace("%Y", "%y")] if given else []
    if any(np.isfinite(_strptime(day, form)[0]) for form in told for day in slashed):
        forms = list(dict.fromkeys(told))
    readings = {form: np.array([_strptime(day, form)[0] for day in slashed])[index] + times for form in forms}
    shares = {form: levels.share(np.isfinite(local)) for form, local in readings.items()}
    fitting = [form for form, share in shares.items() if share == max(shares.values())]
    if spelling.kind is None and shares[fitting[0]] < 0.5:
        return None
    levels.require_all(np.isfinite(readings[fitting[0]]), "a date")
    ordered = [form for form in fitting if _is_in_order(readings[form])]
    form, *rivals = ordered or fitting
    if form == "%b/%y" and not (ordered or told):
        as_days = np.array([_strptime(f"{day}/2000", "%b/%d/%Y")[0] for day in slashed])[index] + times
        if _is_in_order(np.unwrap(as_days[~levels.missing], period=366 * SECONDS_PER_DAY)):
            advice = 'which may be a day with no year; add the years, or pass `date_format` "%b/%y"'
            raise AmbiguousError(f"{levels.cite(np.isfinite(as_days))}, {advice}", "date")
    if form == RARE:
        rivals = fitting[:-1]
    elif RARE in rivals and not _span(readings[RARE]) < _span(readings[form]):
        rivals.remove(RARE)
    for rival in rivals:
        if (differs := (readings[rival] != readings[form]) & ~levels.missing).any():
            advice = f'whose fields may be in another order; pass `date_format` "{form}" or "{rival}"'
            raise AmbiguousError(f"{levels.cite(differs)}, {advice}", "date")
    local = readings[form]
    if "%y" in form:
        local, spelling = _in_its_century(levels, local, spelling)
    return Times(local, ahead), spelling if rivals else replace(spelling, date_format=form)


def _span(seconds: Array) -> float:
    return np.fmax.reduce(seconds) - np.fmin.reduce(seconds)


def _is_in_order(seconds: Array) -> bool:
    """Of distinct cells as they first appear, so that one series below another is in order too."""
    steps = np.diff(seconds[np.isfinite(seconds)])
    return len(steps) + 1 >= FEWEST_IN_ORDER and bool(np.all(steps >= 0) or np.all(steps <= 0))


def _in_its_century(levels: Levels, local: Array, spelling: Spelling) -> tuple[Array, Spelling]:
    """Years of two digits are in doubt if the usual century would cut them apart elsewhere than at their widest gap."""
    months = np.nan_to_num(local).astype("datetime64[s]").astype("datetime64[M]")
    years = 1970 + months.astype(int) // 12

    def starting(first: int) -> Array:
        moved = months + 12 * (first + (years - first) % 100 - years)
        return local + (moved.astype("datetime64[s]") - months).astype(float)

    if spelling.first_year is not None or not np.isfinite(local).any():
        return starting(spelling.first_year or FIRST_YEAR), spelling
    usual = FIRST_YEAR + (years[np.isfinite(local)] - FIRST_YEAR) % 100
    distinct = np.unique(usual)
    gaps = np.diff(distinct, append=distinct[0] + 100)
    ends = [int(1900 + year % 100) for year in usual[[0, -1]]]
    for first in [FIRST_YEAR, *ends]:
        if gaps[-1] >= max(gaps.max(), 2) or _is_in_order(starting(first)):
            return starting(first), replace(spelling, first_year=first)
    advice = "whose century is in doubt; sort the rows by date, or write the years in full"
    raise AmbiguousError(f"{levels.cite(np.isfinite(local))}, {advice}", "date")


def _each(cells: pa.Array, parse: Callable[[str], float]) -> Array:
    """Cells that are alike are parsed once."""
    distinct = cells.dictionary_encode()
    return np.array(list(map(parse, distinct.dictionary.to_pylist())))[floats(distinct.indices).astype(int)]


def _since_midnight(clock: str) -> float:
    readings = (_strptime(clock, form)[0] for form in CLOCKS)
    return next(filter(np.isfinite, readings), np.nan) % SECONDS_PER_DAY


def _slashed(day: str) -> str:
    if quarter := re.fullmatch(QUARTER, day):
        return f"{quarter[1] or quarter[4]}/{3 * int(quarter[2] or quarter[3]) - 2}"
    return re.sub(r"[-/., ]+", "/", re.sub(r"(?<=[A-Za-z]{3})[A-Za-z]+", "", day))


def _strptime(cell: str, form: str) -> tuple[float, float]:
    """The seconds since 1970 on the local clock, and those by which it is ahead of UTC."""
    try:
        moment = datetime.strptime(cell, form)
    except (ValueError, re.error):
        return np.nan, np.nan
    if cell.isdigit() and len(cell) != len(moment.strftime(form)):  # strptime reads 2024111 as a day too
        return np.nan, np.nan
    ahead = moment.utcoffset()
    return moment.replace(tzinfo=UTC).timestamp(), np.nan if ahead is None else ahead.total_seconds()
