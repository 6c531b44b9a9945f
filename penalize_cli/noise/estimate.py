"""The one estimate of a regression's noise. It comes before the selection, from the residuals of a pilot."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.ties import least_gap
from penalize_cli.models.function import at_rows
from penalize_cli.models.sums import Composed
from penalize_cli.noise.curves import along_x, noise_of_curve
from penalize_cli.noise.dependence import MOST_ROWS, correlation_of, is_sorted_by_y, lag_one
from penalize_cli.noise.leverage import misleading_rows
from penalize_cli.noise.model import INDEPENDENT, Form, Noise, long_run_ratio
from penalize_cli.noise.outliers import MOST_WILD, Fences, deciles, with_wild_rows
from penalize_cli.noise.pilot import SAMPLE, Pilot
from penalize_cli.noise.spread import spread_along, with_rounding

FEWEST_ROWS = 20  # with fewer, no test has any power
SLACK = 1.4  # on the fences around a table's pilot, whose residuals also hold what it misses of the signal
SCREENED = 3  # predictors that are tried as the one along which the variance varies
NEIGHBOURS = 5  # in x, whose residuals tell what the pilot misses there
BY_CHANCE = 3  # standard errors
MOST_ASKED = 500  # rows, whose neighbours are sought


def noise_of(data: Data, form: Form = "smooth") -> Noise:
    """A curve's rows are sorted."""
    if data.n < FEWEST_ROWS:
        return INDEPENDENT
    far = misleading_rows(data, form in ("linear", "rigid"))
    data = replace(data, counts=None).without(far)
    if data.offset is not None:  # the pilots know nothing of it, and would take groups' effects for dependence
        return replace(INDEPENDENT, far=far)
    if not data.loss.is_quadratic:  # the loss has its own idea of the variance, and of what is unlikely
        noise = INDEPENDENT
    elif data.is_curve:
        noise = noise_of_curve(data)
    else:
        noise = _noise_of_table(data)
        if len(noise.outliers) and form in ("flexible", "trees"):
            noise = _keeping_usual_values(noise, data)
    if noise.log_sd and form == "trees":
        noise = replace(noise, weighted=False)
    if noise.log_sd and noise.weighted and (form == "linear" or not data.is_curve):  # the fit may miss some signal
        rows = data.take(evenly(data.n, SAMPLE)).without(noise.outliers)
        noise = replace(noise, weighted=form != "flexible" and _weights_pay(rows, noise, form != "linear"))
    return replace(with_dependence(noise, data, data), far=far)


def with_dependence(noise: Noise, neighbours: Data, first: Data) -> Noise:
    """Along a curve, from `neighbours` in x; or else along the file, from its `first` rows."""
    if neighbours.loss.width > 1:
        return noise
    if neighbours.is_curve:
        noise = along_x(noise, neighbours)
    return noise if noise.rho or not first.n else _along_rows(noise, first)


def _noise_of_table(data: Data) -> Noise:
    pilot = Pilot.of(data.take(evenly(data.n, SAMPLE)))
    if _is_exact(pilot):
        return INDEPENDENT
    noise = spread_of(pilot, pilot.residuals)
    if noise.log_sd and _spread_is_misfit(pilot):
        noise = INDEPENDENT
    residuals = pilot.residuals if data.n <= SAMPLE else data.response.values - at_rows(pilot.function, data)
    wild = np.flatnonzero(table_fences(pilot, noise, data.n).exclude(residuals, noise.relative_sd(data)))
    if 0 < len(wild) < MOST_WILD * data.n:
        wild = wild[unshared(pilot, data.take(wild), residuals[wild])]
        noise = with_wild_rows(noise, data.take(wild), residuals[wild], np.delete(residuals, wild), data, data.n)
    return noise


def _spread_is_misfit(pilot: Pilot) -> bool:
    """An interaction that the pilot lacks also makes residuals larger in places. Unlike noise, neighbours share it."""

    def shared(rows: Data) -> Array:
        return pilot.residuals[pilot.nearest(rows, NEIGHBOURS)].mean(axis=1)

    asked = evenly(pilot.rows.n, MOST_ASKED)
    products = pilot.residuals[asked] * shared(pilot.rows.take(asked))
    if products.sum() <= BY_CHANCE * np.hypot.reduce(products):
        return False
    local = shared(pilot.rows)
    own = pilot.residuals - local * (local @ pilot.residuals) / (local @ local)
    return spread_of(pilot, own).log_sd is None


def table_fences(pilot: Pilot, noise: Noise, n: int) -> Fences:
    """For n rows like the pilot's, about its function."""
    if _is_exact(pilot):
        return Fences()
    return Fences.of(pilot.residuals, noise.relative_sd(pilot.rows), n, least_gap(pilot.rows.response.values), SLACK)


def _keeping_usual_values(noise: Noise, data: Data) -> Noise:
    """A y within the range of the others can do little harm, and an interaction that the pilot lacks may explain it."""
    others = data.without(noise.outliers).response.values
    y = data.response.values
    usual = np.intersect1d(noise.outliers, data.rows[(others.min() <= y) & (y <= others.max())])
    return replace(noise, outliers=np.setdiff1d(noise.outliers, usual), ambiguous=np.setdiff1d(noise.ambiguous, usual))


def unshared(pilot: Pilot, wild: Data, residuals: Array) -> Array:
    """Which wild rows the others contradict.

    What two rows of like x share is an interaction, which the pilot lacks. And a row beyond all others in some
    predictor is the only witness of what happens there, so it stays unless its square outweighs all of theirs.
    """
    if wild.n > MOST_ASKED:
        return np.ones(wild.n, bool)
    is_alone = np.sort(pilot.residuals[pilot.nearest(wild, NEIGHBOURS)] / residuals[:, None])[:, -2] < 0.25
    sound = ~np.isin(pilot.rows.rows, wild.rows)
    known = pilot.rows.matrix[sound]
    is_beyond = np.any((wild.matrix < known.min(axis=0)) | (wild.matrix > known.max(axis=0)), axis=1)
    return is_alone & ~(is_beyond & (np.abs(residuals) < np.linalg.norm(pilot.residuals[sound])))


def _is_exact(pilot: Pilot) -> bool:
    return bool(np.abs(pilot.residuals).max() <= 1e-12 * np.abs(pilot.fitted).max())


def spread_of(pilot: Pilot, residuals: Array) -> Noise:
    """Of residuals at the pilot's rows. It follows the pilot, or one predictor that pays for being picked."""
    low, middle, high = deciles(residuals)
    usual = np.flatnonzero(np.abs(residuals - middle) <= (1000 * (high - low) or np.inf))  # others would set the scale
    rows = pilot.rows.take(usual)
    sizes = with_rounding(residuals[usual] / INDEPENDENT.relative_sd(rows), rows)
    x = rows.matrix
    z = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-300)
    ranks = np.argsort(np.argsort(sizes)) - (rows.n - 1) / 2
    hints = np.maximum(np.abs(ranks @ z), np.abs(ranks @ np.abs(z)) / 0.6)  # 0.6 is the sd of |z|
    texts = [j for j, column in enumerate(rows.x) if column.kind == "text"][:20]
    best = INDEPENDENT
    most = 0.0
    for j in (None, *sorted({*np.argsort(-hints)[:SCREENED].tolist(), *texts})):
        spread = spread_along(pilot.unswayed[usual] if j is None else x[:, j], sizes, j in texts)
        evidence = spread.evidence - (0 if j is None else 2 * np.log(2 * len(rows.x))) if spread else 0
        if spread and evidence > most:
            log_sd = Composed(pilot.function, spread.log_sd) if j is None else replace(spread.log_sd, variable=j)
            best = Noise(log_sd, None if j is None else rows.x[j].name)
            most = evidence
    return best


def _weights_pay(rows: Data, noise: Noise, may_bend: bool) -> bool:
    """Weights lower a fit's variance, but move its misfit to the noisy rows. The pilot tries them, by leave-one-out."""
    plain = Pilot.of(rows, may_bend, is_robust=False).errors
    weighted = Pilot.of(noise.whitened(rows), may_bend, is_robust=False).errors
    losses = (weighted**2 - plain**2) * INDEPENDENT.precision(rows)
    return bool(losses.sum() <= np.hypot.reduce(losses))


def _along_rows(noise: Noise, data: Data) -> Noise:
    """With any dependence in the order of the file. It misleads a fit as far as the predictors follow that too."""
    numbers = data.rows
    first = np.flatnonzero(numbers < numbers.min() + MOST_ROWS // 2)
    rows = data.take(first[np.argsort(numbers[first], kind="stable")]).without(noise.outliers)
    steps = np.diff(rows.x[0].values)
    if rows.n < FEWEST_ROWS or (data.is_curve and (np.all(steps >= 0) or np.all(steps <= 0))) or is_sorted_by_y(rows):
        return noise
    pilot = Pilot.of(rows)
    residuals = pilot.residuals / noise.relative_sd(rows)
    rho = 0.0 if _is_exact(pilot) else correlation_of(residuals)
    if not rho:
        return noise
    # If rows of like x agree as well from afar, it is signal that the pilot misses, in a file that is sorted by x.
    asked = evenly(rows.n, MOST_ASKED)
    twins = pilot.nearest(rows.take(asked), 1, apart=min(rows.n // 10, round(float(long_run_ratio(abs(rho))))))[:, 0]
    if residuals[asked] @ residuals[twins] > abs(rho) / 2 * (residuals[asked] @ residuals[asked]):
        return noise
    inflation = float(np.mean(long_run_ratio(rho * lag_one(rows.matrix.T))))
    return replace(noise, rho=rho, inflation=inflation if inflation > 1.1 else 1.0)
