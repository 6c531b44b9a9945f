"""The options of `changes`."""

import math
from dataclasses import dataclass

from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Options, option

KINDS = ("auto", "mean", "log-mean", "meanvar", "linear", "counts", "binary")
GATE = "Gate"


@dataclass(frozen=True)
class ChangesOptions(Options):
    model: str = option("auto", "The kind of series.", "M", choices=KINDS)
    season: str = option("auto", "The period in positions, auto or none.", "S")
    fail_on: str | None = option(None, "Exit 3 on a change.", "WAY", choices=("rise", "fall", "any"), panel=GATE)
    min_change: str | None = option(None, "The least change that fails: 10%, or an amount.", "X", panel=GATE)
    within: int | None = option(None, "Only the last N positions can fail.", "N", between=(1, 10**9), panel=GATE)

    def __post_init__(self) -> None:
        for name in ("season", "min_change"):  # from Python, these may be numbers
            if getattr(self, name) is not None:
                object.__setattr__(self, name, str(getattr(self, name)).strip())
        super().__post_init__()
        if self.season not in ("auto", "none") and not (self.season.isdecimal() and int(self.season) >= 2):
            raise InputError(f'`season` takes auto, none or a whole period of at least 2, not "{self.season}"')
        if not 0 <= self.least_change < math.inf:
            raise InputError(f'`min_change` takes a percentage such as 10%, or an amount, not "{self.min_change}"')
        if self.fail_on is None and (self.min_change is not None or self.within is not None):
            raise InputError("`min_change` and `within` narrow a gate, and there is none; pass `fail_on` too")

    @property
    def period(self) -> int | None:
        """None if it is to be found, and 0 for no season."""
        return None if self.season == "auto" else 0 if self.season == "none" else int(self.season)

    @property
    def is_relative(self) -> bool:
        return (self.min_change or "").endswith("%")

    @property
    def least_change(self) -> float:
        try:
            return 0.0 if self.min_change is None else float(self.min_change.removesuffix("%"))
        except ValueError:
            return math.nan
