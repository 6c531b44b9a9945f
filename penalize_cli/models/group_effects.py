"""A shrunken effect for each group, which a model adds to its predictor."""

from collections.abc import Mapping

import numpy as np

from penalize_cli.data.arrays import Array, Indices
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.levels import UNSEEN
from penalize_cli.data.scales import student_quantile
from penalize_cli.losses import Loss
from penalize_cli.losses.mixing import mixed_mean
from penalize_cli.models.function import Function
from penalize_cli.models.schema import Variable


@datatype
class GroupEffects:
    """The arrays have a row for each level, and a last one for a new group: that of UNSEEN."""

    variable: Variable
    effects: Array
    variances: Array  # of the true effect about it
    error: Function  # the variance of the rest of the model, given so few groups

    @property
    def variance(self) -> float:
        return float(self.variances[UNSEEN].mean())

    def is_sound(self, width: int) -> bool:
        alike = self.effects.shape == self.variances.shape and len(self.effects) == len(self.variable.levels) + 1
        return alike and self.variances.min() >= 0 and self.error(np.zeros((1, width))).shape == (1,)

    def of_rows(self, columns: Mapping[str, Column], n: int) -> Indices:
        """A row with no group is in a new one."""
        if self.variable.name not in columns:
            return np.full(n, UNSEEN)
        column = columns[self.variable.name]
        if column.kind != "text":
            column = Column.of_text(column.name, column.as_text())
        return np.nan_to_num(self.variable.values_of(column), nan=UNSEEN).astype(np.intp)

    def taken_from(self, data: Data) -> Data:
        assert data.group
        return data.with_offset(self.effects[self.of_rows({self.variable.name: data.group}, data.n)])

    def mean(self, loss: Loss, mean: Array, groups: Indices | None = None) -> Array:
        """From the fitted values without any effect, the mean over the effects that each row's group may have."""
        groups = np.full(len(mean), UNSEEN) if groups is None else groups
        return mixed_mean(loss, loss.link(mean) + self.effects[groups], self.variances[groups])

    def widened(
        self, bounds: dict[str, Array], x: Array, plain: Array, loss: Loss, groups: Indices, level: float
    ) -> dict[str, Array]:
        """`plain` is without any effect. The band is for a known group's own mean, or else for that over groups."""
        mean = self.mean(loss, plain, groups)
        is_new = groups == UNSEEN
        median = loss.link(plain) + np.where(is_new, self.effects[:-1].mean(), self.effects[groups])
        error = np.where(is_new, self.error(x), 0)
        multiple = student_quantile(max(len(self.effects) - 2, 1), (1 + level) / 2)
        wider = {}
        for name, bound in bounds.items():
            side = -1 if name.endswith("lower") else 1
            over_groups = is_new & (not name.startswith("new"))
            sd = np.sqrt(error + np.where(over_groups, 0, self.variances[groups]))
            reach = np.abs(loss.mean(np.where(over_groups, loss.link(mean), median) + side * multiple * sd) - mean)
            own = np.abs(bound - mean)
            wider[name] = mean + side * np.where(over_groups, np.maximum(own, reach), np.hypot(own, reach))
        return {name: bound.clip(*loss.support) for name, bound in wider.items()}
