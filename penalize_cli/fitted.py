"""What the functions return: a record, and the model that it describes."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.errors import InputError, require_range
from penalize_cli.data.text import listing
from penalize_cli.io.arrays import cells_of, column_of, named_cells, require_aligned
from penalize_cli.io.destination import write_whole
from penalize_cli.models.densities import Density
from penalize_cli.models.file import Models, read_models, write_models
from penalize_cli.models.schema import Variable


class Model:
    """A selected model, or under `--by` one for each group. It holds only data, so it can be pickled.

    Attributes
    ----------
    variables : list of str
        The columns that it needs, in their order.
    by : str or None
        The column that groups the rows.
    """

    def __init__(self, models: Models, by: str | None = None) -> None:
        self._models, self.by = models, by
        self._schema = {variable.name: variable for model in models.values() for variable in model.variables}
        self.variables = list(self._schema)

    def __repr__(self) -> str:
        first = next(iter(self._models.values()))
        what = first.label if self.by is None else f"for {len(self._models):,} groups of {self.by}"
        return f"<penalize model: {first.family}, {what}>"

    def predict(self, x: Any) -> Array:
        """Apply the model to new rows.

        Parameters
        ----------
        x : array_like or table
            A table's columns are matched by name, and an array's by position.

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
        return next(iter(self.predict_columns(x).values()))

    def predict_columns(self, x: Any, interval: float | None = None) -> dict[str, Array]:
        """Give every column that ``penalize predict`` would add.

        Parameters
        ----------
        x : array_like or table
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
        columns = self._columns(x)
        if self.by is None:
            return self._models[None].predict(list(columns.values()), interval).columns
        groups, merged = np.array(columns[self.by].as_text()), dict[str, Array]()
        for group, model in self._models.items():
            rows = np.flatnonzero(groups == group)
            given = [columns[variable.name].take(rows) for variable in model.variables]
            for name, values in model.predict(given, interval).columns.items():
                merged.setdefault(name, np.full(len(groups), np.nan))[rows] = values
        return merged

    def log_density(self, x: Any) -> Array:
        """Give the logarithm of a density, which stays finite far from the data where it can.

        Parameters
        ----------
        x : array_like or table
            As for `predict`.

        Returns
        -------
        ndarray
        """
        model = self._models.get(None)
        if model is None or not isinstance(model.function, Density):
            raise InputError("log_density is for the model of a density or a mixture, with no groups")
        pairs = zip(model.variables, self._columns(x).values(), strict=True)
        rows = np.column_stack([variable.values_of(column) for variable, column in pairs])
        values, known = np.full(len(rows), np.nan), np.isfinite(rows).all(axis=1)
        values[known] = model.function.log_density(rows[known])
        return values

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, whole or not at all, for `load` and ``penalize predict``.

        Parameters
        ----------
        path : path-like
        """
        write_whole("save", Path(path), lambda draft: write_models(draft, self._models, self.by))

    def _columns(self, x: Any) -> dict[str, Column]:
        wanted = self._schema | ({} if self.by is None else {self.by: Variable(self.by, "text", 0, 0)})
        cells = cells_of("x", x)
        names = {name.casefold(): name for name in cells} | {name: name for name in cells}
        chosen = [names.get(name, names.get(name.casefold())) for name in wanted]
        # A model that was fitted to an array knows no names, so a table with none of them goes by position.
        if named_cells(x) is None or (not any(chosen) and all(re.fullmatch(r"x\d*", name) for name in wanted)):
            if len(cells) != len(wanted):
                raise InputError(f"x has {len(cells)} columns, but the model needs {len(wanted)}: {listing(wanted)}")
            chosen = [*cells]
        if absent := [name for name, match in zip(wanted, chosen, strict=True) if match is None]:
            raise InputError(f"x lacks what the model needs: {listing(absent)}. Its columns are {listing(cells)}")
        pairs = zip(wanted.values(), chosen, strict=True)
        columns = {v.name: column_of(v.name, cells[match or ""], v.kind) for v, match in pairs}
        require_aligned([*columns.values()])
        return columns


class Record(dict[str, Any]):
    """The record that ``--format json`` prints, as a dictionary.

    Attributes
    ----------
    model : Model or None
        The selected model. A table of fits, a series and an audit have none.
    """

    model: Model | None = None


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that ``--save`` or `Model.save` wrote. The file is data, and no code in it is run.

    Parameters
    ----------
    path : path-like

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the file is damaged, or of a later version.

    Examples
    --------
    >>> import numpy as np, penalize_cli, tempfile
    >>> x = np.linspace(0, 10, 100)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     penalize_cli.slope(x, x**2, shape="D").model.save(f"{folder}/model.json")
    ...     penalize_cli.load(f"{folder}/model.json")
    <penalize model: polynomial, degree 2>
    """
    return Model(*read_models(Path(path)))
