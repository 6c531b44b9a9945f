"""The losses. Each is one file and one entry here, and serves regression and change points alike."""

from penalize_cli.losses.base import ExponentialFamily, Loss
from penalize_cli.losses.binomial import Binomial
from penalize_cli.losses.gamma import Gamma
from penalize_cli.losses.gaussian import Gaussian
from penalize_cli.losses.multinomial import Multinomial
from penalize_cli.losses.poisson import Poisson
from penalize_cli.losses.quantile import Quantile
from penalize_cli.losses.tweedie import Tweedie

__all__ = ["BINOMIAL", "GAUSSIAN", "LOSSES", "POISSON", "ExponentialFamily", "Loss", "Multinomial", "Quantile"]

# `LOSSES[loss.name](**loss.parameters)` makes a loss again.
LOSSES: dict[str, type[Loss]] = {
    kind.name: kind for kind in (Gaussian, Binomial, Multinomial, Poisson, Gamma, Tweedie, Quantile)
}

GAUSSIAN = Gaussian()
BINOMIAL = Binomial()
POISSON = Poisson()
