"""`auto`: the families that suit some data, each with a shape that puts it on one scale with the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.models.path import ModelPath
from penalize_cli.regression.solvers.knots.fit import DIMENSION_PRICE
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.selection.family_options import AutoOptions

FAILURES = (InputError, ValueError, ArithmeticError, MemoryError)  # of one family, which the others may not share
TUNING = 0.5  # degrees of freedom for fitting a term's shrinkage: about 1 if the term is faint, and 0 if it is clear


@dataclass(frozen=True)
class Member:
    """A family as `auto` runs it."""

    price: float = 1.0  # the multiple of its own shape
    size: int | None = None  # of its list, if not the family's first
    options: Mapping[str, Any] = field(default_factory=dict)
    is_global: bool = False  # each term spans all of x, so it can swing where there are no rows
    tunes_terms: bool = False  # it shrinks or drops each, without paying for that in its own shape
    left_out: bool = False  # under its own λ, its criterion is the leave-one-out deviance
    slow: Callable[[int, int], bool] = lambda rows, columns: False  # past about half a minute


CURVES = {
    "polynomial": Member(DIMENSION_PRICE, size=25, is_global=True),  # what needs more than this, a spline does better
    "fourier": Member(DIMENSION_PRICE, size=41, is_global=True),
    "smoothing-spline": Member(DIMENSION_PRICE),
    "free-knot": Member(),
    "wavelet": Member(),
}
TABLES = {
    "ridge": Member(slow=lambda rows, columns: rows * columns * min(rows, columns) > 1e11),
    "lasso": Member(options={"refit": False}, slow=lambda rows, columns: rows * columns > 1e8),
    "stepwise": Member(slow=lambda rows, columns: rows * columns > 2e7),
    "additive": Member(
        tunes_terms=True, slow=lambda rows, columns: columns > np.clip(rows / 3, 40, 300) or rows * columns > 2e7
    ),
    "tree": Member(slow=lambda rows, columns: rows * columns > 2e7),
    "gaussian-process": Member(left_out=True, slow=lambda rows, columns: rows > 1e5 or columns > min(2000, 2e7 / rows)),
}


class Entry(NamedTuple):
    family: str
    member: Member
    path: ModelPath
    shape: Array
    whitens: bool


def entries(
    families: Mapping[str, Family], data: Data, options: FamilyOptions, rho: float = 0.0
) -> tuple[list[Entry], list[Doubt]]:
    """The list of each suitable family, and notes on those that were too slow or failed."""
    members = CURVES if data.is_curve else TABLES
    suitable = [name for name in members if data.likelihood == "gaussian" or families[name].any_likelihood]
    columns = sum(max(len(column.levels) - 1, 1) for column in data.x)
    slow = [name for name in suitable if members[name].slow(data.n, columns)]
    tried = [name for name in suitable if name not in slow and data.size >= families[name].least_rows]
    built, failures = [], dict[str, str]()
    for name in track(tried, len(tried), "families"):
        try:
            path = _built(families[name], members[name], data, options, rho)
            path, shape = _tuned(path, data.size, columns) if members[name].tunes_terms else (path, path.shapes.final)
            built.append(Entry(name, members[name], path, members[name].price * shape, families[name].whitens))
        except FAILURES as error:
            failures[name] = reason_of(error)
    if not built:
        size = (
            f"{data.n:,} rows of {columns:,} columns are too many for `family=auto`; name fewer in `x`, or a `family`"
        )
        raise InputError(f"no family could be fitted: {next(iter(failures.values()))}" if failures else size)
    doubts = [note("family-skipped", families=slow, rows=data.n, columns=columns)] * bool(slow)
    return built, doubts + [note("family-failed", family=name, reason=reason) for name, reason in failures.items()]


def reason_of(error: Exception) -> str:
    """Without the advice, which is for those who named the family."""
    return str(error).partition("; ")[0] or "it ran out of memory"


def _built(family: Family, member: Member, data: Data, options: FamilyOptions, rho: float) -> ModelPath:
    size = min(member.size or family.start, data.size // family.rows_each, options.max_dim or family.limit)
    pinned = _pinned_terms(data.x[0].values) if member.is_global else size
    shared = {item.name: getattr(options, item.name) for item in fields(FamilyOptions)}
    build = partial(family.build, rho=rho) if family.whitens else family.build  # type: ignore[call-arg]
    path = build(data, max(min(size, pinned), 2), family.options(**shared, **member.options))
    if not np.isfinite(path.contrast + path.shapes.final).any():
        raise InputError("none of its fits is finite")
    return replace(path, ending="exhausted") if pinned < size and path.can_grow else path


def _pinned_terms(x: Array) -> int:
    """How many terms of a series the sorted x hold in place between them, as a few uneven doses do not.

    By the sampling theorem, those whose half waves are longer than the widest gap. Many x can hold twice as many.
    """
    gaps = np.diff(x)
    sure = (x[-1] - x[0]) / gaps.max()
    terms = np.asarray(np.clip(np.count_nonzero(gaps) / 3, sure, 2 * sure))
    return int(snap(terms).round())


def _tuned(path: ModelPath, n: int, columns: int) -> tuple[ModelPath, Array]:
    """The list and its shape, with more degrees of freedom for each term, whose shrinkage was fitted too.

    Keeping D of p columns also costs log(p/D) more for each, as in stepwise selection.
    """
    df = np.maximum(path.complexity, 1)
    total = df + (df > 1) * TUNING * len(path.parameters(len(df) - 1)["variables"])
    growth = total / df * np.maximum(n - df, 1) / np.maximum(n - total, 1)  # of D / (1 − D/n)
    shape = path.shapes.final * growth * (1 + np.log(np.maximum(columns / df, 1)))
    doubts = [doubt for doubt in path.doubts if doubt.name != "interpolates.tuned"]  # that is now paid for
    return replace(path, complexity=np.minimum(total, n), doubts=doubts), shape


def _no_list(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    raise InputError("`family=auto` averages other families, so it has no list for `cv` to rank; name a `family`")


FAMILIES = {"auto": Family(_no_list, "predictors", AutoOptions, form="flexible", **WHOLE_LIST, any_likelihood=True)}
