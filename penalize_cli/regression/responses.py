"""Which likelihood a response has, and the response as that likelihood reads it."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column, require_numeric, require_varying
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing
from penalize_cli.losses import LIKELIHOODS

RARE = 0.05  # events for each row: the usual bound for "rare" (King and Zeng, 2001)
LARGE = 25  # a mean of Poisson counts, beyond which least squares serves them well
SKEWED = LARGE**-0.5  # their skewness there


def likelihood_of(data: Data, asked: str | None) -> str:
    """The one asked for, else the one that the columns imply. Numbers alone imply least squares."""
    implied = {law.unit: name for name, law in LIKELIHOODS.items() if law.unit and getattr(data, law.unit)}
    if len(implied) > 1:
        raise InputError("give `trials` or `exposure`, not both: the first is for successes, the second for events")
    for unit, name in implied.items():
        if asked not in (None, name):
            raise InputError(f"`{unit}` goes with `likelihood={name}`, not {asked}; for precisions use `weights`")
        require_numeric(*data.y, getattr(data, unit))
        return name
    (y,) = data.y
    if y.kind != "text" or asked not in (None, "binomial"):
        require_numeric(y)
        return asked or "gaussian"
    # One group of a file may have met only one of the file's two levels.
    if len(y.levels) != 2 and len(levels := y.with_sorted_levels().levels) != 2:
        raise InputError(
            f'column "{y.name}" holds text ({listing(levels, 4)}), where numbers or exactly two levels are needed; '
            "choose another with `y`"
        )
    return "binomial"


def with_likelihood(data: Data, name: str) -> Data:
    """With y as a mean for each unit: 0 or 1, a share of the trials, or a rate over the exposure."""
    (y,), law, doubts = data.y, LIKELIHOODS[name], []
    if not law.is_bounded:
        require_varying(y)
        return data
    if y.kind == "text":
        levels = sorted(y.levels if len(y.levels) == 2 else y.with_sorted_levels().levels)
        y = Column(y.name, 1.0 * (y.values == list(y.levels).index(levels[1])), "text", levels)
        doubts.append(note("binary-response", column=y.name, level=levels[1]))
    units = getattr(data, law.unit)
    _require_in_range(data, y, units, name)
    data = replace(data, y=(y,), loss=law)
    if units:
        if (empty := units.values == 0).any():
            doubts.append(note("rows-dropped.empty", rows=data.rows[empty], column=units.name))
            data = data.take(np.flatnonzero(~empty))
        if data.n < 3:
            raise InputError(f'too few rows: {data.n} have a positive "{units.name}"')
        data = replace(data, y=(Column(f"{y.name}/{units.name}", data.y[0].values / getattr(data, law.unit).values),))
    return data.noting(*doubts, *_few_events(data))


def _require_in_range(data: Data, y: Column, units: Column | None, name: str) -> None:
    law, size = LIKELIHOODS[name], units.values if units else np.ones(data.n)
    if units and size.min() < 0:
        row = int(size.argmin())
        raise InputError(f'row {data.rows[row]} has {size[row]:g} in "{units.name}", but `{law.unit}` is zero or more')
    highest = np.where(size > 0, law.support[1] * np.where(size > 0, size, 1), 0)
    if (outside := (y.values < law.support[0]) | (y.values > highest)).any():
        row = int(outside.argmax())
        fact = f'row {data.rows[row]} has {y.values[row]:.15g} in "{y.name}"'
        if y.values[row] < law.support[0]:
            raise InputError(f"{fact}, but a {name} response is never negative; try `likelihood=gaussian`")
        if units:
            raise InputError(f'{fact}, but only {size[row]:g} in "{units.name}"; check `y` and `{law.unit}`')
        raise InputError(f"{fact}, but a {name} response lies between 0 and 1; if it counts successes, name `trials`")


def _few_events(data: Data) -> list[Doubt]:
    """Notes on events that are rare, and on the levels of text at which y never leaves an end of its range."""
    (y,), law = data.y, LIKELIHOODS[data.likelihood]
    units, counts = getattr(data, law.unit), data.counts.values if data.counts else 1
    distances = [np.abs(y.values - end) * counts for end in law.support if np.isfinite(end)]
    events = min(np.sum(distance * (units.values if units else 1)) for distance in distances)
    if not events:
        return [note("separation.constant", column=y.name, value=y.take(slice(1)).as_text()[0])]
    rare = events < RARE * data.size and _is_whole(y.values * (units.values if units else 1))
    pure = [
        f"{x.name}={level}"
        for x in data.x
        if x.kind == "text"
        for level, *totals in zip(x.levels, *(np.bincount(x.values.astype(int), d) for d in distances), strict=False)
        if min(totals) == 0
    ]
    doubts = [note("rare-events", events=round(events), rows=data.size)] * bool(rare)
    return doubts + [note("separation.levels", column=y.name, levels=pure)] * bool(pure)


def _is_whole(values: Array) -> bool:
    return bool(np.allclose(values, np.rint(values), rtol=1e-9, atol=1e-9))


def likelier(y: Column) -> list[Doubt]:
    """A note where numbers look like outcomes or like small counts."""
    values = y.values
    if y.kind != "number" or not 0 <= values.min() <= 2 or np.any(values[:100] % 1) or np.any(values % 1):
        return []
    if values.max() == 1:
        return [note("other-likelihood.binomial", column=y.name)]
    is_scale = values.min() > 0 and values.max() <= 10  # such as a rating
    is_large = values.min() > 0 and values.mean() > LARGE  # such as a distance in whole feet
    if is_scale or is_large or np.mean(((values - values.mean()) / values.std()) ** 3) < SKEWED:
        return []
    return [note("other-likelihood.poisson", column=y.name)]
