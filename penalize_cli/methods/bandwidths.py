"""`pco` and `lepski`: of a regression if there is a response, and else of a density."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.columns import Column, require_numeric
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing
from penalize_cli.selection.bandwidth_options import LepskiOptions, PcoOptions
from penalize_cli.selection.bandwidths import BandwidthSelection


def select_pco(data: Data, options: PcoOptions) -> BandwidthSelection:
    if data.y or data.group:
        return _of_a_regression(data, options)
    from penalize_cli.density.kde.observations import Observations
    from penalize_cli.density.pco import density_pco

    return density_pco(Observations.of(data, options), options)


def select_lepski(data: Data, options: LepskiOptions) -> BandwidthSelection:
    if data.y or data.group:
        return _of_a_regression(data, options)
    from penalize_cli.density.lepski import density_lepski

    return density_lepski(data, options)


def _of_a_regression(data: Data, options: PcoOptions | LepskiOptions) -> BandwidthSelection:
    from penalize_cli.methods.prepare import usable
    from penalize_cli.regression.local_linear import local_regression
    from penalize_cli.selection.catalogue import METHODS

    if not data.y:
        raise InputError("`group` is for regressions; name `y`, or for a density of each group use `by`")
    unfit = [name for name in options.changed() if name in ("lower", "upper", "kernel", "stabilize", "adaptive")]
    if options.loss == "hellinger" or (isinstance(options, PcoOptions) and options.loss != "l2"):
        unfit.append(f"loss={options.loss}")
    if unfit:
        named = listing(f"`{name}`" for name in unfit)
        raise InputError(f"{named} is for densities, and `y` asks for a regression; drop one of them")
    if len(data.x) != 1 or len(data.y) != 1:
        names = listing(column.name for column in data.columns)
        raise InputError(
            f"a regression takes one `x` and one `y`, not {names}; for more, see slope `family=local-linear`"
        )
    y = data.response
    if y.kind == "text" and len(y.levels) == 2:  # the mean of an outcome is its chance
        later = max(y.levels)
        ones = np.where(np.isnan(y.values), np.nan, y.values == list(y.levels).index(later))
        data = replace(data, y=(Column(y.name, ones),)).noting(note("binary-response", column=y.name, level=later))
    require_numeric(*data.columns)
    return local_regression(usable(data, METHODS["local-linear"]), options)
