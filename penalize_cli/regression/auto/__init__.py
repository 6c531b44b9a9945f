"""`auto`: a method over families. It takes the best model of each, and averages them."""

from collections.abc import Callable

from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.losses import ExponentialFamily, Loss
from penalize_cli.models.function import Function
from penalize_cli.models.held_out import HeldOut
from penalize_cli.noise.model import Noise
from penalize_cli.selection.ensemble import Ensemble
from penalize_cli.selection.family import Averaging, Select
from penalize_cli.selection.regression import Choice, Fit
from penalize_cli.selection.slope_options import SlopeOptions

FAILURES = (InputError, ValueError, ArithmeticError, MemoryError)  # of one family, on rows that the others may fit


def failure(family: str, error: Exception) -> Doubt:
    """Without the advice, which is for those who named the family."""
    return note("family-failed", family=family, reason=str(error).partition("; ")[0] or "it ran out of memory")


def none_fitted(failures: list[Doubt]) -> InputError:
    return InputError(f"no family could be fitted: {failures[0].values['reason']}")


def as_fit(
    ensemble: Ensemble, rows: Data, freedom: float, held_out: HeldOut, variance: Callable[[], Function | None]
) -> Fit[Ensemble]:
    """It is its own rougher fit, since the spread of the families shows the bias."""
    choice = Choice(ensemble.complexity, None)
    function = ensemble.function
    functions = lambda: function, variance, lambda: (function, variance())
    return Fit(ensemble, rows, ensemble.label, choice, freedom, ensemble.contrast, *functions, held_out=held_out)


def fit_ensemble(select: Select, options: SlopeOptions, rows: Data, noise: Noise) -> Fit[Ensemble]:
    """A curve's families have penalties on one scale. A table's have none, and are weighed on folds."""
    if rows.is_curve and isinstance(rows.loss, ExponentialFamily):
        from penalize_cli.regression.auto.curves import fit_curve

        return fit_curve(options, rows, noise)
    from penalize_cli.regression.auto.tables import fit_table

    return fit_table(select, options, rows, noise)


FAMILIES = {"auto": Averaging(fit_ensemble, form="flexible", limit=20_000, losses=Loss)}
