"""Dates and times. Arrow reads ISO 8601, and `strptime` the day and the time of any other cell.

Times with a zone count in UTC, and keep how far their clocks were ahead of it.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import SECONDS_PER_DAY, Column, Offsets, offset_text
from penalize_cli.data.errors import InputError
from penalize_cli.io.arrow import Cells, floats, from_numpy, strings
from penalize_cli.io.levels import AmbiguousError, Levels, matching
from penalize_cli.io.spelling import DATE, QUARTER, TIME, WEEKDAY, Spelling

# The orders of a day's fields. They are compared with every separator made a slash.
DAYS = ("%Y/%m/%d", "%Y/%m", "%YM%m", "%m/%Y", "%b/%d/%Y")
DAYS_WITH_YEAR = tuple(f"{fields}/%{year}" for year in "Yy" for fields in ("%d/%m", "%m/%d", "%d/%b", "%b"))
CLOCKS = ("%H:%M", "%I:%M%p", "%H:%MAM", "")
RARE = "%y/%m/%d"  # so it rivals the other orders only where it alone puts the rows in order, or closer together
FIRST_YEAR = 1950  # of those that two digits stand for, unless the rows show otherwise
FEWEST_IN_ORDER = 6  # dates, which chance puts in order once in 360 times
DAY_AND_TIME = rf"(?s)^(?:{WEEKDAY})?(?P<day>.*?)(?:(?:^|,?[ T]){TIME})?$"
OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)?$")
VARYING = "varying"  # the zone of a column whose cells have several offsets
PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
NOT_A_TIME = float(np.iinfo(np.int64).min)  # how numpy marks a missing time, and some writers store it


class Times(NamedTuple):
    local: Array  # seconds on the clock, since 1970 or since midnight
    ahead: Array  # of UTC, in seconds; NaN where a cell has no zone
    spelling: Spelling  # with what the cells have settled


def as_dates(name: str, levels: Levels, spelling: Spelling) -> tuple[Column, Spelling] | None:
    """Of text; None if its kind is open and most of it is no date."""
    times = as_told(levels, spelling)
    if not times and (spelling.kind or levels.share(matching(levels.cells, DATE)) >= 0.5):
        times = _as_iso(levels, spelling) or _by_day_and_time(levels, spelling)
    return _dated(name, levels.spread(times.local), levels.spread(times.ahead), times.spelling) if times else None


def from_temporal(name: str, cells: Cells, spelling: Spelling) -> tuple[Column, Spelling]:
    """Of Arrow's own dates, times and durations. The last are numbers of seconds."""
    kind = cells.type
    if pa.types.is_date(kind):
        seconds = floats(cells.cast(pa.date32(), safe=False).cast(pa.int32())) * SECONDS_PER_DAY
    else:
        ticks = floats(cells.cast(pa.int32() if pa.types.is_time32(kind) else pa.int64()))
        seconds = np.where(ticks == NOT_A_TIME, np.nan, ticks / PER_SECOND[kind.unit])
    if pa.types.is_duration(kind):
        return Column(name, seconds, notation=spelling.notation), replace(spelling, kind="number")
    if pa.types.is_time(kind) or spelling.kind in ("number", "clock"):  # the file's own type prevails
        spelling = replace(spelling, kind="clock" if pa.types.is_time(kind) else None)
    if not getattr(kind, "tz", None):
        return _dated(name, seconds, np.full(len(seconds), np.nan), spelling)
    ahead = _ahead_in(kind.tz, seconds, are_local=False)
    return _dated(name, seconds + ahead, ahead, replace(spelling, zone=kind.tz) if spelling.zone is None else spelling)


def _dated(name: str, local: Array, ahead: Array, spelling: Spelling) -> tuple[Column, Spelling]:
    """Cells with no zone are in that of the others, or of the fitted rows. Days count as days if none has a time."""
    known = np.isfinite(local)
    stated = np.unique(ahead[known & np.isfinite(ahead)])
    bare = known & np.isnan(ahead)
    own = VARYING if len(stated) > 1 else offset_text(stated[0]) if len(stated) else ""
    zone = own if spelling.zone is None else spelling.zone
    if zone == VARYING and bare.any():
        raise InputError("it has times with no zone, where others have several; give each its offset, as in +01:00")
    if not zone and stated.any():
        raise InputError("it has times with a zone, where the earlier or fitted rows have none; write them alike")
    if zone and bare.any():
        ahead = np.where(bare, _ahead_in(zone, local, are_local=True), ahead)
    seconds = local - np.nan_to_num(ahead)
    kind = spelling.kind or ("seconds" if np.any(seconds[known] % SECONDS_PER_DAY) else "days")
    assert kind != "label"
    offsets = Offsets.of(seconds[known], ahead[known]) if zone and kind != "clock" and ahead[known].any() else None
    values = seconds / SECONDS_PER_DAY if kind == "days" else seconds % SECONDS_PER_DAY if kind == "clock" else seconds
    notation = replace(spelling.notation, zone=VARYING if OFFSET.match(zone) and own not in ("", zone) else zone)
    column = Column(name, values, kind, notation=notation, offsets=offsets)
    return column, replace(spelling, kind=kind, zone=zone) if known.any() else spelling


def _seconds_ahead(zone: str) -> float:
    """Of text that ends in an offset such as +05:30. Any other stands for UTC, and none for no zone."""
    found = OFFSET.search(zone)
    return float(found[1] + "60") * (60 * int(found[2]) + int(found[3] or 0)) if found else 0.0 if zone else np.nan


def _ahead_in(zone: str, seconds: Array, are_local: bool) -> Array:
    """How far a zone is ahead of UTC at each moment. It is an offset, or a name such as Europe/Paris."""
    if zone == "UTC" or OFFSET.match(zone):
        return np.full(len(seconds), _seconds_ahead(zone))
    whole = np.nan_to_num(seconds).astype(np.int64)
    stamps = from_numpy(whole).cast(pa.timestamp("s", None if are_local else zone))
    if are_local:
        return whole - floats(pc.assume_timezone(stamps, zone, ambiguous="earliest", nonexistent="latest").cast("i8"))
    return floats(pc.local_timestamp(stamps).cast("i8")) - whole


def as_told(levels: Levels, spelling: Spelling) -> Times | None:
    """If most cells have the very form of `date_format`."""
    form = spelling.date_format
    examples = (levels.cells[i].as_py() for i in (int(levels.rows.argmax()), -1))
    if not form or all(np.isnan(_strptime(example, form)[0]) for example in examples):
        return None
    local, ahead = np.array([_strptime(cell, form) for cell in levels.cells.to_pylist()]).T
    if levels.share(np.isfinite(local)) < 0.5:
        return None
    levels.require_all(np.isfinite(local), f"a date in the form {form}")
    return _in_its_century(levels, form, Times(local, ahead, spelling))


def _as_iso(levels: Levels, spelling: Spelling) -> Times | None:
    cells = pc.if_else(from_numpy(levels.missing), pa.nulls(1)[0], levels.cells)
    for unit, zone in (("us", None), ("us", "UTC"), ("ns", None), ("ns", "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(pa.timestamp(unit, zone))  # a cast that fails costs as much as one that does not
            seconds = floats(cells.cast(pa.timestamp(unit, zone)).cast(pa.int64())) / PER_SECOND[unit]
            if zone is None:
                return Times(seconds, np.full(len(seconds), np.nan), spelling)
            ahead = _each(pc.utf8_slice_codeunits(levels.cells, -6), _seconds_ahead)
            return Times(seconds + ahead, ahead, spelling)
    return None


def _by_day_and_time(levels: Levels, spelling: Spelling) -> Times | None:
    fields = pc.extract_regex(levels.cells.cast(pa.string()), DAY_AND_TIME)
    day, clock, second, half, year, zone, late = fields.flatten()
    nothing = strings([""])[0]
    times = _each(pc.binary_join_element_wise(clock, half, nothing), _since_midnight)
    times += floats(pc.utf8_lpad(second, 1, "0"))
    ahead = _each(zone, _seconds_ahead)
    days = pc.binary_join_element_wise(day, year, late, nothing)
    is_clock = matching(days, "^$") & np.isfinite(times)
    if spelling.kind == "clock" or levels.share(is_clock) >= 0.5:
        levels.require_all(is_clock, "a time of day")
        return Times(times, ahead, replace(spelling, kind="clock"))
    distinct = days.dictionary_encode()
    slashed = list(map(_slashed, distinct.dictionary.to_pylist()))
    index = floats(distinct.indices).astype(int)

    def read_as(form: str, year: str = "") -> Array:
        return np.array([_strptime(day + year, form)[0] for day in slashed])[index] + times

    given = _slashed(spelling.date_format or "").partition("/%H")[0]
    told = {form: read_as(form) for form in (given.replace("%y", "%Y"), given.replace("%Y", "%y")) if form}
    is_dotted = levels.share(matching(days, r"\.")) > 0.5  # with points, the day comes first
    forms = [form for form in (*DAYS, *DAYS_WITH_YEAR, RARE) if not (is_dotted and form.startswith("%m/%d"))]
    readings = told if np.isfinite(list(told.values())).any() else {form: read_as(form) for form in forms}
    shares = {form: levels.share(np.isfinite(local)) for form, local in readings.items()}
    fitting = [form for form, share in shares.items() if share == max(shares.values())]
    if spelling.kind is None and shares[fitting[0]] < 0.5:
        return None
    levels.require_all(np.isfinite(readings[fitting[0]]), "a date")
    ordered = [form for form in fitting if _is_in_order(readings[form])]
    form, *rivals = ordered or fitting
    if form == "%b/%y" and not (ordered or told):
        as_days = read_as("%b/%d/%Y", "/2000")
        if _is_in_order(np.unwrap(as_days[~levels.missing], period=366 * SECONDS_PER_DAY)):
            advice = 'which may be a day with no year; add the years, or pass `date_format` "%b/%y"'
            raise AmbiguousError(f"{levels.cite(np.isfinite(as_days))}, {advice}", "date")
    if form == RARE:
        rivals = fitting[:-1]
    elif RARE in rivals and np.ptp(readings[RARE][~levels.missing]) >= np.ptp(readings[form][~levels.missing]):
        rivals.remove(RARE)
    for rival in rivals:
        if (differs := (readings[rival] != readings[form]) & ~levels.missing).any():
            advice = f'whose fields may be in another order; pass `date_format` "{form}" or "{rival}"'
            raise AmbiguousError(f"{levels.cite(differs)}, {advice}", "date")
    settled = spelling if rivals else replace(spelling, date_format=form)
    return _in_its_century(levels, form, Times(readings[form], ahead, settled))


def _is_in_order(seconds: Array) -> bool:
    """Of distinct cells as they first appear, so that one series below another is in order too."""
    steps = np.diff(seconds[np.isfinite(seconds)])
    return len(steps) + 1 >= FEWEST_IN_ORDER and bool(np.all(steps >= 0) or np.all(steps <= 0))


def _in_its_century(levels: Levels, form: str, times: Times) -> Times:
    """Years of two digits are in doubt if the usual century would cut them apart elsewhere than at their widest gap."""
    local, ahead, spelling = times
    if "%y" not in form or not np.isfinite(local).any():
        return times
    months = np.nan_to_num(local).astype("datetime64[s]").astype("datetime64[M]")
    years = 1970 + months.astype(int) // 12
    usual = FIRST_YEAR + (years[np.isfinite(local)] - FIRST_YEAR) % 100
    distinct = np.unique(usual)
    gaps = np.diff(distinct, append=distinct[0] + 100)
    for first in [spelling.first_year or FIRST_YEAR, *(1900 + usual[[0, -1]] % 100).tolist()]:
        shifted = months + 12 * (first + (years - first) % 100 - years)
        moved = local + (shifted.astype("datetime64[s]") - months).astype(float)
        if spelling.first_year or gaps[-1] >= max(gaps.max(), 2) or _is_in_order(moved):
            return Times(moved, ahead, replace(spelling, first_year=first))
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
