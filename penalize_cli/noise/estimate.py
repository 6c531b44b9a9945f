"""The one estimate of a regression's noise. It comes before the selection, from the residuals of a pilot."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.ties import least_gap
from penalize_cli.models.sums import Composed
from penalize_cli.noise.chance import BY_CHANCE, standard_score
from penalize_cli.noise.curves import along_x, noise_of_curve
from penalize_cli.noise.dependence import correlation_of, is_sorted_by_y, lag_one
from penalize_cli.noise.far import misleading_rows
from penalize_cli.noise.model import INDEPENDENT, Form, Noise, long_run_ratio
from penalize_cli.noise.outliers import ABSURD, MOST_WILD, Fences, deciles, with_wild_rows
from penalize_cli.noise.pilot import SAMPLE, Pilot
from penalize_cli.noise.spread import spread_along, with_rounding

FEWEST_ROWS = 20  # with fewer, no test has any power
FIRST_ROWS = 2500  # of the file, which give ρ along it to 0.02
SLACK = 1.4  # on the fences around a table's pilot, whose residuals also hold what it misses of the signal
SCREENED = 3  # predictors that are tried as the one along which the variance varies
NEIGHBOURS = 5  # in x, whose residuals tell what the pilot misses there
MOST_ASKED = 500  # rows, whose neighbours are sought


def noise_of(data: Data, form: Form = "smooth") -> Noise:
    """A curve's rows are sorted."""
    if data.n < FEWEST_ROWS:
        return INDEPENDENT
    far = misleading_rows(data, form)
    data = replace(data, counts=None).without(far)
    if data.offset is not None:  # the pilots know nothing of it, and would take groups' effects for dependence
        return replace(INDEPENDENT, far=far)
    is_flexible = form in ("flexible", "trees")
    pilot = None
    if not data.loss.is_quadratic:  # any other loss has its own idea of the variance, and of what is unlikely
        noise = INDEPENDENT
    elif data.is_curve:
        noise = noise_of_curve(data)
    else:
        pilot = Pilot.of(data.take(evenly(data.n, SAMPLE)))
        noise = INDEPENDENT if pilot.is_exact else _noise_of_table(data, pilot, is_flexible)
    if noise.log_sd and noise.weighted and (pilot or form in ("linear", "trees")):  # the fit may miss some signal
        rows = data.take(evenly(data.n, SAMPLE)).without(noise.outliers)
        noise = replace(noise, weighted=not is_flexible and _weights_pay(rows, noise, form != "linear"))
    return replace(with_dependence(noise, data, data, pilot), far=far)


def _noise_of_table(data: Data, pilot: Pilot, is_flexible: bool) -> Noise:
    noise = spread_of(pilot, pilot.residuals)
    if noise.log_sd and (own := _less_interactions(pilot)) is not None and not spread_of(pilot, own).log_sd:
        noise = INDEPENDENT
    residuals = (pilot if data.n <= SAMPLE else pilot.on(data)).residuals
    wild = np.flatnonzero(table_fences(pilot, noise, data.n).exclude(residuals, noise.relative_sd(data)))
    if not 0 < len(wild) < MOST_WILD * data.n:
        return noise
    wild = wild[unshared(pilot, data.take(wild), residuals[wild], is_flexible)]
    return with_wild_rows(noise, data.take(wild), residuals[wild], np.delete(residuals, wild), data, data.n)


def _less_interactions(pilot: Pilot) -> Array | None:
    """The residuals less what neighbours share, if they share any: an interaction also makes them larger in places.

    Neighbours are sought along the predictors that the size of the residuals follows.
    """
    residuals = pilot.residuals
    columns = np.flatnonzero(np.isin(pilot.coding.owners, _screened(pilot.rows, np.abs(residuals))))
    pilot = replace(pilot, coding=pilot.coding.only(columns))
    for asked in evenly(pilot.rows.n, MOST_ASKED), np.arange(pilot.rows.n):  # the first mostly spares the second
        shared = residuals[pilot.nearest(pilot.rows.take(asked), NEIGHBOURS)].mean(axis=1)
        if standard_score(residuals[asked] * shared) <= BY_CHANCE:
            return None
    return residuals - shared * (shared @ residuals) / (shared @ shared)


def table_fences(pilot: Pilot, noise: Noise, n: int) -> Fences:
    """For n rows like the pilot's, about its function."""
    if pilot.is_exact:
        return Fences()
    return Fences.of(pilot.residuals, noise.relative_sd(pilot.rows), n, least_gap(pilot.rows.response.values), SLACK)


def unshared(pilot: Pilot, wild: Data, residuals: Array, is_flexible: bool = False) -> Array:
    """Which wild rows cannot be a signal that the pilot lacks.

    An interaction shows in two rows of like x. A flexible fit may find one that reaches any y within the others' range.
    A row beyond all others in some predictor is the only witness there, unless its square outweighs all of theirs.
    """
    sound = ~np.isin(pilot.rows.rows, wild.rows)

    def is_beyond(values: Array, known: Array) -> Array:
        return (values < known[sound].min(axis=0)) | (values > known[sound].max(axis=0))

    is_error = is_beyond(wild.response.values, pilot.rows.response.values) | (not is_flexible)
    if wild.n > MOST_ASKED:
        return is_error
    is_alone = np.sort(pilot.residuals[pilot.nearest(wild, NEIGHBOURS)] / residuals[:, None])[:, -2] < 0.25
    is_witness = is_beyond(wild.matrix, pilot.rows.matrix).any(axis=1)
    return is_error & is_alone & ~(is_witness & (np.abs(residuals) < np.linalg.norm(pilot.residuals[sound])))


def spread_of(pilot: Pilot, residuals: Array) -> Noise:
    """Of residuals at the pilot's rows. It follows the pilot, or one predictor that pays for being picked."""
    low, middle, high = deciles(residuals)
    usual = np.flatnonzero(np.abs(residuals - middle) <= (ABSURD * (high - low) or np.inf))  # others set the scale
    rows = pilot.rows.take(usual)
    sizes = with_rounding(residuals[usual] / INDEPENDENT.relative_sd(rows), rows)
    texts = [j for j, column in enumerate(rows.x) if column.kind == "text"][:20]
    best = spread_along(pilot.unswayed[usual], sizes)
    noise = Noise(Composed(pilot.function, best.log_sd)) if best else INDEPENDENT
    for j in sorted({*_screened(rows, sizes).tolist(), *texts}):
        spread = spread_along(rows.x[j].values, sizes, j in texts, toll=2 * np.log(2 * len(rows.x)))
        if spread and (not best or spread.evidence > best.evidence):
            best = spread
            noise = Noise(replace(spread.log_sd, variable=j), rows.x[j].name)
    return noise


def _screened(rows: Data, sizes: Array) -> Array:
    """The predictors whose values, or whose distances from their mean, go best with the ranks of the sizes."""
    z = np.array([(column.values - column.values.mean()) / (column.values.std() or 1) for column in rows.x])
    ranks = np.argsort(np.argsort(sizes)) - (rows.n - 1) / 2
    return np.argsort(-np.maximum(np.abs(z @ ranks), np.abs(np.abs(z) @ ranks) / 0.6))[:SCREENED]  # 0.6: the sd of |z|


def _weights_pay(rows: Data, noise: Noise, may_bend: bool) -> bool:
    """Weights lower a fit's variance, but move its misfit to the noisy rows. The pilot tries them, by leave-one-out."""
    plain = Pilot.of(rows, may_bend, is_robust=False).errors
    weighted = Pilot.of(noise.whitened(rows), may_bend, is_robust=False).errors
    return bool((weighted**2 - plain**2) @ INDEPENDENT.precision(rows) < 0)


def with_dependence(noise: Noise, neighbours: Data, first: Data, pilot: Pilot | None = None) -> Noise:
    """Along a curve, from `neighbours` in x; or else along the file, from its `first` rows."""
    if neighbours.loss.width > 1:
        return noise
    if neighbours.is_curve:
        noise = along_x(noise, neighbours)
    return noise if noise.rho or not first.n else _along_rows(noise, first, pilot)


def _along_rows(noise: Noise, data: Data, pilot: Pilot | None) -> Noise:
    """With any dependence in the order of the file. It misleads a fit as far as the predictors follow that too."""
    numbers = data.rows
    first = np.flatnonzero(numbers < numbers.min() + FIRST_ROWS)
    rows = data.take(first[np.argsort(numbers[first], kind="stable")]).without(noise.outliers)
    steps = np.diff(rows.x[0].values)
    if rows.n < FEWEST_ROWS or (data.is_curve and (np.all(steps >= 0) or np.all(steps <= 0))) or is_sorted_by_y(rows):
        return noise
    pilot = pilot.on(rows) if pilot else Pilot.under_loss(rows)
    residuals = pilot.residuals / noise.relative_sd(pilot.rows)
    rho = 0.0 if pilot.is_exact else correlation_of(residuals)
    if not rho:
        return noise
    # If rows of like x agree as well from afar, it is signal that the pilot misses, in a file that is sorted by x.
    asked = evenly(rows.n, MOST_ASKED)
    twins = pilot.nearest(rows.take(asked), 1, apart=min(rows.n // 10, round(float(long_run_ratio(abs(rho))))))[:, 0]
    if residuals[asked] @ residuals[twins] > abs(rho) / 2 * (residuals[asked] @ residuals[asked]):
        return noise
    inflation = float(np.mean(long_run_ratio(rho * lag_one(rows.matrix.T))))
    return replace(noise, rho=rho, inflation=inflation if inflation > 1.1 else 1.0)
