"""What a user can ask of `oracle-check`."""

from collections.abc import Sequence

from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Seeded, option
from penalize_cli.data.progress import Map
from penalize_cli.oracle.losses import LOSSES, Scoring
from penalize_cli.oracle.rules import ALONE, KERNEL, KERNEL_RULES
from penalize_cli.oracle.scenarios import NAMES
from penalize_cli.oracle.theorems import THEOREMS
from penalize_cli.selection.catalogue import METHODS

RULES = (*THEOREMS, "slope", ALONE, "cp", "aic", "bic", "gcv", "icl", "cv", *KERNEL_RULES)
AUDITED = (*(name for name in METHODS if name != "table"), KERNEL)
FITTED_BY = {LOSSES[name].law.name: LOSSES[name] for name in ("squared", "logistic", "poisson")}
PANEL = "The theorems"
MOST_ROWS_DRAWN = 10**10  # hours of work


@datatype
class OracleOptions(Seeded):
    scenario: str | None = option(None, "In place of FILE.", "NAME", choices=NAMES)
    family: str | None = option(None, "A family of slope, or kernel.", "F", choices=AUDITED)
    rules: Sequence[str] = option((), "Repeat it; the default is all that apply.", "R", choices=RULES)
    n: Sequence[int] = option((), "Rows in a draw; several give the rates.", "N", between=(20, 10**6), geometric=True)
    reps: int = option(100, "The number of draws.", "R", between=(2, 1_000_000))
    max_ratio: float | None = option(None, "Exit 3 if a rule's ratio is above this.", "X", between=(1, 1e12))
    max_dim: int | None = option(None, "The largest candidate.", "N", between=(2, 2000))
    noise: str = option("auto", "What the rule slope assumes of the noise.", "N", choices=("auto", "constant"))
    likelihood: str | None = option(None, "Fit by this, and score by its loss.", "L", choices=FITTED_BY)
    loss: str | None = option(None, "exponential and logistic are for two classes.", "L", choices=LOSSES)
    sweep: bool = option(False, "Show the risk along λ, and the excess losses with their concentration.")
    dyadic: bool = option(False, "regressogram: 1, 2, 4, ... bins.", panel=PANEL)
    constant: float | None = option(None, "Set the constant c outright.", "C", between=(0, 1e200), panel=PANEL)
    tail: float = option(3.0, "The conditions may fail with chance exp(-X).", "X", between=(0.5, 6), panel=PANEL)
    map: Map = map  # runs the draws

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reps * sum(self.n) > MOST_ROWS_DRAWN:
            raise InputError(f"`reps` times `n` is over the limit of {MOST_ROWS_DRAWN:,} rows; lower either")
        if self.loss and self.likelihood not in (None, fitted_by := LOSSES[self.loss].law.name):
            raise InputError(f"`loss={self.loss}` goes with `likelihood={fitted_by}`; give one of the two options")

    @property
    def asked_loss(self) -> Scoring | None:
        return LOSSES[self.loss] if self.loss else FITTED_BY.get(self.likelihood or "")
