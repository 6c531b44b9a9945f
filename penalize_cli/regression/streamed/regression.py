"""The recipe on a stream: the noise is that of a sample, and the selection is on statistics of every row."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import evenly
from penalize_cli.data.copies import originals
from penalize_cli.data.dataset import Data
from penalize_cli.models.function import at_rows
from penalize_cli.models.held_out import HeldOut
from penalize_cli.noise.estimate import with_dependence
from penalize_cli.noise.model import INDEPENDENT, Form
from penalize_cli.noise.options import NoiseOptions
from penalize_cli.noise.outliers import with_wild_rows
from penalize_cli.noise.pilot import SAMPLE
from penalize_cli.noise.survey import Scan
from penalize_cli.regression.recipe import Selector, estimate_noise, judge, with_mean_kept
from penalize_cli.regression.streamed.pools import CurvePool, LinearPool
from penalize_cli.regression.streamed.second import Pass
from penalize_cli.selection.regression import Evidence, Regression


def regress_stream(
    pool: type[CurvePool | LinearPool],
    n: int,
    scan: Scan,
    family: str,
    data: Data,
    select: Selector[Evidence],
    options: NoiseOptions,
    form: Form,
) -> Regression[Evidence]:
    """`data` are a sample of the n rows, with those that lie furthest out in x."""
    searches = options.noise == "auto"
    sample = data.sorted() if data.is_curve else data
    noise = estimate_noise(sample, form)[1] if searches else INDEPENDENT
    # Thinning hides dependence and copies, which show among the neighbours that the pass holds.
    noise = replace(noise, rho=0.0, along_x=False, inflation=1.0, copies=0)
    found: Pass = scan(Pass.planned(pool(sample.without(noise.set_aside), noise, n), sample, noise, n, searches))

    wild = found.gathered(found.wild)
    noise = replace(noise, outliers=INDEPENDENT.outliers)
    if wild.n:
        lone = wild.take(np.flatnonzero(found.pool.unexplained(wild)))
        others = found.pool.residuals(sample.take(evenly(sample.n, SAMPLE)).without(np.r_[wild.rows, noise.far]))
        judged = with_wild_rows(noise, lone, found.pool.residuals(lone), others, sample, n)
        tail = np.union1d(noise.tail, judged.tail)
        noise = replace(noise, outliers=judged.outliers, tail=tail, ambiguous=judged.ambiguous)
        found.pool.add(wild.without(noise.outliers))
    n -= len(noise.set_aside)

    copies = 0
    if (near := found.gathered(found.near).without(noise.outliers)).n:
        distinct = near.take(np.unique(originals(near)))
        copies = round(n * (1 - distinct.n / near.n))
        noise = with_dependence(noise, distinct, found.gathered(found.first))
    pooled = found.pool.pooled(sample.without(noise.set_aside), n - copies)
    fit = select(noise.whitened(pooled), replace(noise, along_x=False))  # cells cannot be whitened as rows are
    if fit.held_out:  # among so many rows, none has a pull on its own fitted value
        rows = sample.without(noise.set_aside)
        held = HeldOut(fit.held_out.by, rows, at_rows(fit.function, rows), np.zeros(rows.n, int))
        fit = replace(fit, held_out=held)
    return judge(family, data, replace(noise, copies=copies), with_mean_kept(fit, noise, pooled), options)
