"""What the functions return: a record, and the model that it describes."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.errors import InputError, require_range
from penalize_cli.data.levels import fold
from penalize_cli.data.text import listing
from penalize_cli.io.arrays import STORED, cells_of, column_of, named_cells, require_aligned
from penalize_cli.io.destination import write_whole
from penalize_cli.models.densities import Density
from penalize_cli.models.file import read_models, write_models
from penalize_cli.models.groups import Models


class Model:
    """A selected model, or under `--by` one for each group. It holds only data, so it can be pickled.

    Attributes
    ----------
    variables : list of str
        The columns that it needs, in their order.
    by : str, tuple of str or None
        The column that groups the rows, or several.
    """

    def __init__(self, models: Models) -> None:
        self._models = models
        self.by = models.by[0] if len(models.by) == 1 else models.by or None
        self.variables = list(models.variables)

    def __repr__(self) -> str:
        first = next(iter(self._models.members.values()))
        what = first.label if self.by is None else f"for {len(self._models.members):,} groups of {self.by}"
        return f"<penalize model: {first.family}, {what}>"

    def predict(self, x: Any, groups: Any = None) -> Array:
        """Apply the model to new rows.

        Parameters
        ----------
        x : array_like or table
            A table's columns are matched by name, and an array's by position.
        groups : array_like, optional
            Each row's group, if the model was fitted with some and `x` has no such column. Others are new groups.

        Returns
        -------
        ndarray
            The fitted mean of a regression, a density, or a mixture's label, counted from 1.
            It is NaN in a row with a missing value or an unknown group.

        Examples
        --------
        >>> import numpy as np, penalize_cli
        >>> x = np.linspace(0, 10, 100)
        >>> model = penalize_cli.slope(x, 3 + 2 * x).model
        >>> model.predict([1, 2.5, np.nan]).round(6)
        array([ 5.,  8., nan])
        """
        return next(iter(self.predict_columns(x, groups=groups).values()))

    def predict_columns(self, x: Any, interval: float | None = None, groups: Any = None) -> dict[str, Array]:
        """Give every column that ``penalize predict`` would add.

        Parameters
        ----------
        x, groups
            As for `predict`.
        interval : float, optional
            A level such as 0.95, for a regression.

        Returns
        -------
        dict of ndarray
            `fitted` and `outside`, and with an interval `lower`, `upper`, `new_lower` and `new_upper`;
            or `density`; or a mixture's `label` and probabilities.

        Examples
        --------
        >>> import numpy as np, penalize_cli
        >>> x = np.linspace(0, 10, 100)
        >>> penalize_cli.slope(x, 3 + 2 * x).model.predict_columns([5, 20])["outside"]
        array([0, 1])
        """
        require_range("interval", interval, 0.5, 0.9999)
        return self._models.predict(self._columns(x, groups), interval).columns

    def log_density(self, x: Any) -> Array:
        """Give the logarithm of a density, at rows as for `predict`. It stays finite far out where it can."""
        model = self._models.members.get(())
        if model is None or not isinstance(model.function, Density):
            raise InputError("log_density is for the model of a density or a mixture, with no groups")
        rows = model.rows(self._columns(x))
        known = np.isfinite(rows).all(axis=1)
        values = np.full(len(rows), np.nan)
        values[known] = model.function.log_density(rows[known])
        return values

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, whole or not at all, for `load` and ``penalize predict``."""
        write_whole("save", Path(path), lambda draft: write_models(draft, self._models))

    def _columns(self, x: Any, groups: Any = None) -> dict[str, Column]:
        cells = cells_of("x", x)
        wanted = [*self._models.variables, *self._models.by]
        folded = {fold(name): name for name in cells}
        found = {name: name if name in cells else folded.get(fold(name)) for name in [*wanted, *self._models.optional]}
        # A model that was fitted to an array knows no names, so a table with none of them goes by position.
        if named_cells(x) is None or (not any(found.values()) and all(re.fullmatch(r"x\d*", name) for name in wanted)):
            if len(cells) != len(wanted):
                raise InputError(f"x has {len(cells)} columns, but the model needs {len(wanted)}: {listing(wanted)}")
            found = dict(zip(wanted, cells, strict=True))
        if absent := [name for name in wanted if found[name] is None]:
            raise InputError(f"x lacks what the model needs: {listing(absent)}. Its columns are {listing(cells)}")
        variables = self._models.optional | self._models.variables
        spellings = {name: STORED.as_fitted(variable) for name, variable in variables.items()}
        spellings |= dict.fromkeys(self._models.by, replace(STORED, kind="label"))
        pairs = ((name, match) for name, match in found.items() if match is not None)
        columns = {name: column_of(name, cells[match], spelling=spellings[name]) for name, match in pairs}
        if groups is not None:
            names = {model.groups.variable.name for model in self._models.members.values() if model.groups}
            if not names:
                raise InputError("this model was fitted without groups; leave them out")
            columns = {name: column_of(name, groups, spelling=spellings[name]) for name in names} | columns
        require_aligned([*columns.values()])
        return columns


class Record(dict[str, Any]):
    """The record that ``--format json`` prints, as a dictionary."""

    model: Model | None = None  # the selected one; a table of fits, a series and an audit have none


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that ``--save`` or `Model.save` wrote. The file is data, and no code in it is run.

    A damaged file, or one of a later version, raises `InputError`.

    Examples
    --------
    >>> import numpy as np, penalize_cli, tempfile
    >>> x = np.linspace(0, 10, 100)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     penalize_cli.slope(x, x**2, shape="D").model.save(f"{folder}/model.json")
    ...     penalize_cli.load(f"{folder}/model.json")
    <penalize model: polynomial, degree 2>
    """
    return Model(read_models(Path(path)))
