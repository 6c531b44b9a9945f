"""The cost of the explanations. Each function yields rows of (what, target, measured)."""

from time import process_time

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.methods.slope import select_model
from penalize_cli.report.learnt import Learnt
from penalize_cli.selection.slope_options import SlopeOptions


def speed():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (3000, 10))
    y = 3 * np.sin(3 * x[:, 0]) + 4 * x[:, 1] * x[:, 2] + x[:, 3:7].sum(axis=1) + random.standard_normal(3000)
    start = process_time()
    regression = select_model(Data.of_arrays(x, y), SlopeOptions(family="auto")).regression
    fitted = process_time()
    learnt = Learnt(regression)
    learnt.fields()
    learnt.sketches()
    added = process_time() - fitted
    measured = f"{added / (fitted - start):.2f}× ({added:.2f} s against {fitted - start:.2f} s of CPU)"
    yield "Importance, pairs and sketches over the fit of `auto`, 3,000 × 10", "0.25×", measured
