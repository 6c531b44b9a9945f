"""Densities on a stream: the sample lays out a lattice, and the second pass counts every row on it."""

from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.frequencies import BinnedSample
from penalize_cli.data.support import Support
from penalize_cli.density.histograms import Tabulated
from penalize_cli.density.kde.observations import Observations
from penalize_cli.density.pco import density_pco
from penalize_cli.methods.slope import select_without_response
from penalize_cli.noise.survey import NeedsAllRowsError, Scan, usable_rows
from penalize_cli.selection.bandwidth_options import PcoOptions
from penalize_cli.selection.bandwidths import BandwidthSelection
from penalize_cli.selection.result import Selection
from penalize_cli.selection.slope_options import SlopeOptions

THIN = 0.95  # a correlation. From about 0.99, a lattice along the axes blurs what a full matrix would follow


@dataclass
class Counting:
    binned: BinnedSample
    support: Support
    heaviest: float = 1.0  # weights are divided by it, so that their squares neither overflow nor vanish

    def update(self, block: Data) -> None:
        if (rows := usable_rows(block)).n:
            x = tuple(column.holding(self.support.wrap_along(j, column.values)) for j, column in enumerate(rows.x))
            weights = rows.weights and rows.weights.holding(rows.weights.values / self.heaviest)
            self.binned.update(replace(rows, x=x, weights=weights))

    def merge(self, other: "Counting") -> None:
        self.binned.merge(other.binned)


def pco_of_stream(sample: Data, scan: Scan, options: PcoOptions) -> BandwidthSelection:
    observations = Observations.of(sample, options)
    heaviest = np.max(sample.weights.values if sample.weights else 1)
    if options.matrix == "full" and len(sample.x) > 1 and abs(np.corrcoef(sample.matrix.T)[0, 1]) > THIN:
        raise NeedsAllRowsError("a full matrix on columns so correlated needs every row")
    counted = scan(Counting(BinnedSample(observations.data), observations.support, heaviest))
    return density_pco(replace(observations, table=counted.binned.table()), options)


def density_of_stream(name: str, sample: Data, scan: Scan, options: SlopeOptions) -> Selection:
    (x,) = sample.x
    table = scan(Counting(BinnedSample(sample), Support.unbounded(1))).binned.table()
    rows = Tabulated((x.holding(table.x[0]),), counts=x.holding(table.counts), table=table)
    return select_without_response(name, sample, rows, options)
