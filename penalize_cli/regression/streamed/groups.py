"""Related rows in a stream: a sample that keeps small groups whole, and each group's effect from all its rows."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.data.columns import Column
from penalize_cli.data.copies import hashes
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.levels import UNSEEN
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.intervals import row_sizes
from penalize_cli.models.model import Model
from penalize_cli.models.schema import Variable
from penalize_cli.noise.outliers import SLIP
from penalize_cli.noise.survey import Scan, landmarks
from penalize_cli.regression.groups import at_level_of_loss, effects_of
from penalize_cli.regression.streamed.regression import coded_like
from penalize_cli.selection.regression import Evidence, Regression

GROUP_ROWS = 64  # that are drawn from a group: their mean has the group's effect to an eighth of the noise's sd
RESIDUALS = 100_000  # which give the noise's variance to half a percent


@datatype
class ByGroup:
    """Values for some groups, whose sorted `hashes` are the keys. Any other group has one further value."""

    keys: Array
    values: Array

    def __call__(self, keys: Array) -> Array:
        places = np.searchsorted(self.keys[:-1], keys)
        return self.values[np.where(self.keys[places] == keys, places, -1)]


@datatype
class TwoStage:
    """Groups are drawn with a chance in proportion to their size, and then GROUP_ROWS rows of each, or all.

    Every row still has the chance `share`. A sample of single rows would leave small groups one each, and so could
    tell neither their variance from the noise's, nor a slope within them from one between them.
    """

    name: str  # of the column
    share: float
    stages: ByGroup  # the chance of the group, and then of each of its rows

    @classmethod
    def of(cls, sample: Data, column: Column, share: float) -> Self | None:
        """From a sample of single rows, unless that has enough of most groups."""
        keys, groups, counts = np.unique(hashes(column), return_inverse=True, return_counts=True)
        if np.median(counts[groups]) >= GROUP_ROWS:
            return None
        rates = np.append(np.clip(GROUP_ROWS * share / counts, share, 1), 1)
        chances = share / rates
        y = sample.response.values
        chances[groups[[y.argmin(), y.argmax()]]] = 1  # these rows are in any sample, and alone would pass for effects
        return cls(column.name, share, ByGroup(keys, np.column_stack([chances, rates])))

    def __call__(self, block: Data) -> Array:
        """The chance of each row, once the groups are drawn."""
        column = block.group or next(column for column in block.x if column.name == self.name)
        keys = hashes(column)
        chances, rates = self.stages(keys).T
        return np.where(np.isnan(column.values), self.share, rates * (keys < chances * 2.0**64))


@dataclass
class GroupSums:
    """Σw, Σwy and Σwμ over the rows in each cell of each group, where μ is fitted with the sample's effect.

    They are sufficient for least squares and for counts. Under another link they are nearly so, since a cell's rows
    have their predictor within one unit. Without a link, cells keep outliers apart from the rest of their group.
    """

    like: Data  # some rows of the sample, with the ends of its ranges
    left_out: Array  # the numbers of some rows
    function: Function
    effects: ByGroup  # of the sample
    reach: float  # of a row that is no outlier, from its group's level
    labels: dict[int, str] = field(default_factory=dict)
    tables: list[tuple[Array, Array, Array]] = field(default_factory=list)  # of keys, cells and sums

    def update(self, block: Data) -> None:
        rows = coded_like(self.like, block).without(self.left_out)
        assert rows.group
        rows = rows.take(np.flatnonzero(~np.isnan(rows.group.values)))
        if not (rows.n and rows.group):
            return
        keys = hashes(rows.group)
        distinct, firsts = np.unique(keys, return_index=True)
        self.labels.update(zip(distinct.tolist(), rows.group.take(firsts).as_text(), strict=True))
        predictor = at_rows(self.function, rows) + self.effects(keys)
        y = rows.loss.as_fitted(rows.response.values)
        places = predictor if rows.loss.has_link else (y - predictor) / self.reach
        places = places.reshape(rows.n, -1)
        cells = np.rint(places.max(axis=1)) * places.shape[1] + places.argmax(axis=1)  # of classes, the likeliest
        sums = np.column_stack([np.ones(rows.n), y, rows.loss.mean(predictor)]) * row_sizes(rows)[:, None]
        self._add([(keys, cells, sums)])

    def merge(self, other: "GroupSums") -> None:
        self.labels |= other.labels
        self._add(other.tables)

    def _add(self, tables: list[tuple[Array, Array, Array]]) -> None:
        """They are added up only once they outgrow the first, so that the time stays in proportion to the rows."""
        self.tables += tables
        sizes = [len(keys) for keys, *_ in self.tables]
        if sum(sizes[1:]) > sum(sizes[:1]):
            self.tables = [self._totals()]

    def _totals(self) -> tuple[Array, Array, Array]:
        keys, cells, sums = map(np.concatenate, zip(*self.tables, strict=True))
        order = np.lexsort((cells, keys))
        starts = np.union1d(run_starts(keys[order]), run_starts(cells[order]))
        return keys[order[starts]], cells[order[starts]], np.add.reduceat(sums[order], starts)

    def pooled(self, dispersion: float) -> tuple[Array, Response]:
        """An entry for each cell, and its group's key. The dispersion is known, and is taken into the weights."""
        loss = self.like.loss
        keys, _, sums = self._totals()
        weights = sums[:, 0]
        y, means = (half.reshape(len(keys), *self.effects.values.shape[1:]) for half in np.hsplit(sums[:, 1:], 2))
        y = np.clip((y.T / weights).T, *loss.support)
        offset = loss.link((means.T / weights).T) - self.effects(keys)
        if np.isfinite(self.reach):  # a group's level is that of its heaviest cell; of equals, the one nearest 0
            residuals = y - offset
            starts = run_starts(keys)
            levels = residuals[np.lexsort((np.abs(residuals), -weights, keys))[starts]]
            furthest = SLIP * (np.abs(self.effects.values).max() + self.reach)  # a lone slip is no group's level
            levels = levels.clip(-furthest, furthest)
            is_wild = np.abs(residuals - levels.repeat(np.diff(starts, append=len(keys)))) > self.reach
            weights = np.where(is_wild, 0, weights)
        kept = np.flatnonzero(weights)
        response = Response(loss, y[kept], weights[kept] / dispersion, np.ones(len(kept)))
        return keys[kept], replace(response, offset=offset[kept], has_dispersion=False)


def with_every_group(scan: Scan, regression: Regression[Evidence]) -> Regression[Evidence]:
    """A sample's regression with the effects that every row gives. Its function and its noise stay."""
    sample = regression.data
    aside = regression.noise.set_aside
    sampled = regression.groups
    assert sampled
    assert sample.group
    keys, firsts = np.unique(hashes(sample.group), return_index=True)
    places = np.append(sampled.of_rows({sample.group.name: sample.group.take(firsts)}, len(firsts)), UNSEEN)
    before = ByGroup(keys, sampled.effects[places])
    named = np.flatnonzero(~np.isnan(sample.group.values) & ~np.isin(sample.rows, aside))
    some = named[evenly(len(named), RESIDUALS)]
    own = hashes(sample.group.take(some))
    rows = sample.take(some)
    response = replace(Response.of(rows), offset=at_rows(regression.fit.function, rows))

    dispersion = regression.scale**2
    reach = np.inf
    if not sample.loss.has_link:  # effects are means, whatever the loss. A residual lacks their posterior variance
        residuals = response.y - response.offset - before(own)
        residuals -= residuals.mean()
        squares = residuals**2 + ByGroup(keys, sampled.variances[places])(own)
        dispersion = float(np.mean(row_sizes(rows) * squares))
        reach = np.abs(residuals).max() if len(regression.noise.outliers) else np.inf

    sums: GroupSums = scan(GroupSums(landmarks(sample), aside, regression.fit.function, before, reach))
    entries, cells = sums.pooled(dispersion)
    keys, groups = np.unique(entries, return_inverse=True)
    saw_most = len(firsts) > len(keys) / 2  # of the groups, so that the function may have taken in their effects
    effects, variances = effects_of(cells, groups, saw_most * sampled.variances[UNSEEN])
    effects = at_level_of_loss(effects, response, ByGroup(keys, effects)(own))
    labels = Column.of_text(sample.group.name, [sums.labels[key] for key in keys.tolist()])
    whole = replace(sampled, variable=Variable.of(labels), effects=effects, variances=variances)

    def model() -> Model:
        plain = regression.model()
        optional = tuple(whole.variable if variable is sampled.variable else variable for variable in plain.optional)
        return replace(plain, optional=optional, groups=whole)

    return replace(regression, groups=whole, model=cache(model))
