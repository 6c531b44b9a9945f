"""Times with a zone. They count in UTC, and keep how far their clocks were ahead of it."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import SECONDS_PER_DAY, Column, Offsets, offset_text
from penalize_cli.data.errors import InputError
from penalize_cli.io.arrow import floats, from_numpy
from penalize_cli.io.spelling import Spelling

OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)?$")
VARYING = "varying"  # the zone of a column whose cells have several offsets


class Times(NamedTuple):
    local: Array  # seconds on the clock, since 1970 or since midnight
    ahead: Array  # of UTC, in seconds; NaN where a cell has no zone


def seconds_ahead(zone: str) -> float:
    """Of text that ends in an offset such as +05:30. Any other stands for UTC."""
    found = OFFSET.search(zone)
    return float(found[1] + "60") * (60 * int(found[2]) + int(found[3] or 0)) if found else 0.0


def ahead_in(zone: str, seconds: Array, are_local: bool) -> Array:
    """How far a zone is ahead of UTC at each moment. It is an offset, or a name such as Europe/Paris."""
    if zone == "UTC" or OFFSET.match(zone):
        return np.full(len(seconds), seconds_ahead(zone))
    import pyarrow.compute as pc

    whole = np.nan_to_num(seconds).astype(np.int64)
    if are_local:
        naive = from_numpy(whole).cast(pa.timestamp("s"))
        moments = pc.assume_timezone(naive, zone, ambiguous="earliest", nonexistent="latest")
        return whole - floats(moments.cast(pa.int64()))
    return floats(pc.local_timestamp(from_numpy(whole).cast(pa.timestamp("s", zone))).cast(pa.int64())) - whole


def dated(name: str, times: Times, spelling: Spelling) -> tuple[Column, Spelling]:
    """Cells with no zone are in that of the others, or of the fitted rows. Days count as days if none has a time."""
    known = np.isfinite(times.local)
    stated = np.unique(times.ahead[known & np.isfinite(times.ahead)])
    bare = known & np.isnan(times.ahead)
    own = VARYING if len(stated) > 1 else offset_text(stated[0]) if len(stated) else ""
    zone = own if spelling.zone is None else spelling.zone
    if zone == VARYING and bare.any():
        raise InputError("it has times with no zone, where others have several; give each its offset, as in +01:00")
    if not zone and stated.any():
        raise InputError("it has times with a zone, where the earlier or fitted rows have none; write them alike")
    ahead = np.where(bare, ahead_in(zone, times.local, True), times.ahead) if zone and bare.any() else times.ahead
    seconds = times.local - np.nan_to_num(ahead)
    kind = spelling.kind or ("seconds" if np.any(seconds[known] % SECONDS_PER_DAY) else "days")
    assert kind != "label"
    offsets = Offsets.of(seconds[known], ahead[known]) if zone and kind != "clock" and ahead[known].any() else None
    values = {"days": seconds / SECONDS_PER_DAY, "clock": seconds % SECONDS_PER_DAY}.get(kind, seconds)
    notation = replace(spelling.notation, zone=VARYING if OFFSET.match(zone) and own not in ("", zone) else zone)
    column = Column(name, values, kind, notation=notation, offsets=offsets)
    return column, replace(spelling, kind=kind, zone=zone) if known.any() else spelling
