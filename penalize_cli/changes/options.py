"""The options of `changes`."""

import math
import re
from collections.abc import Sequence

from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Options, option

KINDS = ("auto", "mean", "log-mean", "meanvar", "linear", "counts", "binary")
WAYS = ("rise", "fall", "any", "worse")
SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
QUANTILES = {"min": 0.0, "median": 0.5, "max": 1.0}
GATE = "Gate"


def duration(text: str | None) -> float | None:
    """The seconds in text such as 24h or 7d."""
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)", text or "")
    return float(found[1]) * SECONDS[found[2]] if found and found[2] in SECONDS else None


def count(text: str | None) -> int | None:
    return int(float(text)) if text and re.fullmatch(r"\d{1,10}(\.0)?", text) else None


def quantile(statistic: str) -> float | None:
    return float(statistic[1:]) / 100 if re.fullmatch(r"p\d\d?(\.\d+)?", statistic) else QUANTILES.get(statistic)


@datatype
class ChangesOptions(Options):
    model: str = option("auto", "The kind of series.", "M", choices=KINDS)
    season: str = option("auto", "The period, in positions or as a duration such as 7d; auto or none.", "S")
    statistic: str | None = option(None, "The summary of repeats: mean, median, min, max, p99 and so on.", "S")
    adjust: str | None = option(None, "Allow a level for each value of this column, such as the machine.", "COL")
    fail_on: str | None = option(None, "Exit 3 on a change this way.", "WAY", choices=WAYS, panel=GATE)
    min_change: str | None = option(None, "The least change that fails: 10%, or an amount.", "X", panel=GATE)
    within: str | None = option(None, "Only the last N positions, or a time such as 24h, can fail.", "N", panel=GATE)
    unit: str | None = option(None, "The column of units, which tell what is worse.", "COL", panel=GATE)
    accept: Sequence[str] = option((), "A change at this x fails nothing; repeatable.", "X", panel=GATE)

    def __post_init__(self) -> None:
        for name in ("season", "min_change", "within"):  # from Python, these may be numbers
            if getattr(self, name) is not None:
                object.__setattr__(self, name, str(getattr(self, name)).strip())
        accepted = self.accept if isinstance(self.accept, list | tuple) else [self.accept]
        object.__setattr__(self, "accept", tuple(map(str, accepted)))
        super().__post_init__()
        if self.season not in ("auto", "none") and not ((count(self.season) or 0) >= 2 or duration(self.season)):
            raise InputError(f'`season` takes auto, none, a whole period from 2, or a duration, not "{self.season}"')
        if self.within is not None and not (count(self.within) or duration(self.within)):
            raise InputError(f'`within` takes a count of positions, or a duration such as 24h, not "{self.within}"')
        if self.statistic not in (None, "mean") and quantile(str(self.statistic)) is None:
            raise InputError(f'`statistic` takes mean, median, min, max or the like of p99, not "{self.statistic}"')
        if not 0 <= self.least_change < math.inf:
            raise InputError(f'`min_change` takes a percentage such as 10%, or an amount, not "{self.min_change}"')
        narrowing = [name for name in ("min_change", "within", "accept") if getattr(self, name)]
        if narrowing and not self.fail_on:
            raise InputError(f"`{narrowing[0]}` narrows a gate, and there is none; pass `fail_on` too")

    @property
    def is_relative(self) -> bool:
        return (self.min_change or "").endswith("%")

    @property
    def least_change(self) -> float:
        try:
            return 0.0 if self.min_change is None else float(self.min_change.removesuffix("%"))
        except ValueError:
            return math.nan
