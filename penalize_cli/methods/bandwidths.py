"""`pco` and `lepski`: of a regression if there is a response, and else of a density."""

from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.selection.bandwidth_options import LepskiOptions, PcoOptions
from penalize_cli.selection.bandwidths import BandwidthSelection


def select_pco(data: Data, options: PcoOptions) -> BandwidthSelection:
    if data.y:
        from penalize_cli.regression.local_linear import regression_pco

        return regression_pco(data, options)
    _require_no_group(data)
    from penalize_cli.density.bandwidths import observe
    from penalize_cli.density.pco import density_pco

    # A lattice along the axes would blur a thin, slanting scatter, which only a full matrix can follow.
    may_bin = options.matrix != "full" or len(data.x) == 1
    return density_pco(observe(data, options, may_bin), options)


def select_lepski(data: Data, options: LepskiOptions) -> BandwidthSelection:
    if data.y:
        from penalize_cli.regression.local_linear import regression_lepski

        return regression_lepski(data, options)
    _require_no_group(data)
    from penalize_cli.density.lepski import density_lepski

    return density_lepski(data, options)


def _require_no_group(data: Data) -> None:
    if data.group:
        raise InputError("`group` is for regressions; name `y`, or for a density of each group use `by`")
