"""What `slope` returns: the answer and the evidence for it. Records and charts are made from it in `report/`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt
from penalize_cli.models.model import Model
from penalize_cli.models.path import ModelPath
from penalize_cli.selection.calibrate import Calibrated
from penalize_cli.selection.ensemble import Ensemble
from penalize_cli.selection.regression import Regression


@datatype
class Selection:
    family: str
    kind: str  # of the family
    data: Data  # the rows that were usable, in their own order
    path: ModelPath
    calibration: Calibrated
    doubts: Sequence[Doubt]
    model: Callable[[], Model] | None  # made on request, since most runs only print a report
    regression: Regression[Any] | None = None

    @property
    def index(self) -> int:
        return self.calibration.index

    @property
    def label(self) -> str:
        return self.path.labels[self.index]

    @property
    def baselines(self) -> dict[str, int]:
        """The candidate that each classical rule selects."""
        rows = self.calibration.frontier.eligible
        return {rule: int(rows[np.argmin(criterion[rows])]) for rule, criterion in self.path.criteria.items()}


@datatype
class Averaged:
    """The answer of a method over families."""

    family: str
    regression: Regression[Ensemble]
    doubts: Sequence[Doubt]

    @property
    def ensemble(self) -> Ensemble:
        return self.regression.fit.evidence
