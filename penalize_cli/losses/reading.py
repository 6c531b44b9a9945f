"""Which loss a response has, and the response as that loss reads it."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column, require_numeric, require_varying
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing, plural
from penalize_cli.losses import BINOMIAL, GAUSSIAN, LOSSES, POISSON, Loss, Multinomial, Quantile

RARE = 0.05  # events for each row: the usual bound for "rare" (King and Zeng, 2001)
LARGE = 25  # a mean of Poisson counts, beyond which least squares serves them well
MOST_CLASSES = 100
FEWEST_BEYOND = 3  # rows expected past a quantile: with fewer, over one sample in twenty has none


def under_loss(data: Data, name: str | None, parameters: Mapping[str, float], takes: Callable[[Loss], bool]) -> Data:
    """The loss that is named, else the one that the columns imply among those that a family `takes`."""
    if data.trials and data.exposure:
        raise InputError("give `trials` or `exposure`, not both: the first is for successes, the second for events")
    implied = _implied(data, takes)
    loss = LOSSES[name or implied.name]()
    if (data.trials or data.exposure) and loss.unit != implied.unit:
        raise InputError(
            f"`{implied.unit}` goes with `likelihood={implied.name}`, not {name}; for precisions use `weights`"
        )
    for key in parameters:
        if key not in loss.parameters:
            raise InputError(f"`{key}` does not go with the {loss.name} likelihood; drop it, or change `likelihood`")
    data = _read(data, replace(loss, **parameters))
    if not name and loss == GAUSSIAN and takes(POISSON) and _looks_like_counts(data.response):
        return data.noting(note("other-likelihood.poisson", column=data.response.name))
    return data


def _implied(data: Data, takes: Callable[[Loss], bool]) -> Loss:
    y = data.response
    if data.exposure:
        return POISSON
    if data.trials or (_is_binary(y) and takes(BINOMIAL)):
        return BINOMIAL
    if y.kind == "text":
        return BINOMIAL if len(_levels(y)) <= 2 else Multinomial()
    return GAUSSIAN


def _is_binary(y: Column) -> bool:
    """Whether it holds the numbers 0 and 1, and no other."""
    return y.kind == "number" and y.values.min() == 0 and y.values.max() == 1 and _is_whole(y.values)


def _read(data: Data, loss: Loss) -> Data:
    """With y for each unit: an amount, a class, a share of the trials, or a rate over the exposure."""
    y = data.response
    units = data.trials or data.exposure
    if isinstance(loss, Multinomial):
        y = _as_classes(data)
        return replace(data, y=(y,), loss=Multinomial(tuple(y.levels)))
    if y.kind == "text" and len(loss.ends) == 2 and not units:
        y = _as_outcomes(y)
    else:
        require_numeric(y, *filter(None, [units]))
    _require_in_range(data.rows, y, units, loss)
    data = replace(data, y=(y,), loss=loss)
    if not loss.ends:
        require_varying(y)
        if isinstance(loss, Quantile):
            _require_rows_beyond(data, loss.quantile)
        return replace(data, loss=loss.smoothed_for(y.values, loss.constant(y.values, data.mass), 0))
    if units:
        data = _per_unit(data, units)
    elif len(loss.ends) == 2 and (y.kind == "text" or _is_binary(y)):
        data = data.noting(note("binary-response", column=y.name, level=y.levels[1] if y.levels else 1))
    return data.noting(*_few_events(data))


def _require_rows_beyond(data: Data, quantile: float) -> None:
    needed = round(FEWEST_BEYOND / min(quantile, 1 - quantile))
    if data.size < needed:
        raise InputError(
            f"too few rows: the {quantile:g} quantile needs {needed:,}, so that some lie beyond it, and there are "
            f"{data.size:,}; choose a `quantile` nearer 0.5"
        )


def _levels(y: Column) -> list[str]:
    """Those that occur. But one group of a file may have met only one of the file's two."""
    return sorted(y.levels if len(y.levels) == 2 else y.with_sorted_levels().levels)


def _as_outcomes(y: Column) -> Column:
    levels = _levels(y)
    if len(levels) != 2:
        raise InputError(
            f'column "{y.name}" holds text ({listing(levels, 4)}), where numbers or exactly two levels are needed; '
            "choose another with `y`"
        )
    return Column(y.name, 1.0 * (y.values == list(y.levels).index(levels[1])), "text", levels)


def _as_classes(data: Data) -> Column:
    y = data.response
    y = (y if y.kind == "text" else Column.of_text(y.name, y.as_text())).with_sorted_levels()
    rows = np.bincount(y.values.astype(int), data.counts.values if data.counts else None)
    fact = f'column "{y.name}" has {plural(len(rows), "different value")} in {data.size:,} rows'
    if len(rows) > data.size / 2:
        raise InputError(f"{fact}, like an identifier, so there is nothing to learn; choose another with `y`")
    if not 2 <= len(rows) <= MOST_CLASSES:
        raise InputError(f"{fact}, but a response has 2 to {MOST_CLASSES} classes; choose another with `y`")
    if rows.min() < 2:
        lone = listing([y.levels[k] for k in np.flatnonzero(rows < 2).tolist()], 4)
        raise InputError(
            f'a class needs two rows to be learnt and tested, but "{y.name}" has only one of {lone}; '
            "mend its spelling, merge it with another, or leave it out with `na`"
        )
    return y


def _per_unit(data: Data, units: Column) -> Data:
    empty = units.values == 0
    if np.sum(~empty) < 3:
        raise InputError(f'too few rows: {np.sum(~empty)} have a positive "{units.name}"')
    rates = Column(f"{data.response.name}/{units.name}", data.response.values[~empty] / units.values[~empty])
    if empty.any():
        dropped = note("rows-dropped.empty", rows=data.rows[empty], column=units.name)
        data = data.take(np.flatnonzero(~empty)).noting(dropped)
    return replace(data, y=(rates,))


def _require_in_range(rows: Array, y: Column, units: Column | None, loss: Loss) -> None:
    if np.isinf(loss.support).all():
        return
    size = units.values if units else np.ones(len(rows))
    if units and size.min() < 0:
        row = int(size.argmin())
        raise InputError(f'row {rows[row]} has {size[row]:g} in "{units.name}", but `{loss.unit}` is zero or more')
    allowed = np.where(size > 0, loss.allows(y.values / np.where(size > 0, size, 1)), y.values == 0)
    if allowed.all():
        return
    row = int(allowed.argmin())
    fact = f'row {rows[row]} has {y.values[row]:.15g} in "{y.name}"'
    if y.values[row] < 0:
        raise InputError(f"{fact}, but a {loss.name} response is never negative; try `likelihood=gaussian`")
    if y.values[row] == 0:
        raise InputError(f"{fact}, but a {loss.name} response is above zero; with zeros, try `likelihood=tweedie`")
    if units:
        raise InputError(f'{fact}, but only {size[row]:g} in "{units.name}"; check `y` and `{loss.unit}`')
    raise InputError(f"{fact}, but a {loss.name} response lies between 0 and 1; if it counts successes, name `trials`")


def _few_events(data: Data) -> list[Doubt]:
    """Notes on events that are rare, and on the levels of text at which y never leaves an end of its range."""
    y = data.response
    column = data.trials or data.exposure
    units = column.values if column else np.ones(data.n)
    counts = data.counts.values if data.counts else 1
    distances = [np.abs(y.values - end) * units * counts for end in data.loss.ends]
    events = min(distance.sum() for distance in distances)
    if not events:
        return [note("separation.constant", column=y.name, value=y.take(slice(1)).as_text()[0])]
    doubts = []
    if events < RARE * data.size and _is_whole(y.values * units):
        doubts.append(note("rare-events", events=round(events), rows=data.size))
    pure = []
    for x in data.x:
        if x.kind == "text":
            least = np.min([np.bincount(x.values.astype(int), distance) for distance in distances], axis=0)
            pure += [f"{x.name}={x.levels[code]}" for code in np.flatnonzero(least == 0).tolist()]
    if pure:
        doubts.append(note("separation.levels", column=y.name, levels=pure))
    return doubts


def _is_whole(values: Array) -> bool:
    return bool(np.allclose(values, np.rint(values), rtol=1e-9, atol=1e-9))


def _looks_like_counts(y: Column) -> bool:
    """Whether numbers are whole, small and as skewed as Poisson counts for which least squares is a poor choice."""
    values = y.values
    if y.kind != "number" or not 0 <= values.min() <= 2 or np.any(values[:100] % 1) or np.any(values % 1):
        return False
    if values.min() > 0 and (values.max() <= 10 or values.mean() > LARGE):  # a rating, or a distance in whole feet
        return False
    return bool(np.mean(((values - values.mean()) / values.std()) ** 3) >= LARGE**-0.5)
