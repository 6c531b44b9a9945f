"""The laws of a response. Each is one file, and serves regression and change points alike."""

from penalize_cli.losses.base import Likelihood
from penalize_cli.losses.binomial import Binomial
from penalize_cli.losses.gaussian import Gaussian
from penalize_cli.losses.poisson import Poisson

GAUSSIAN, BINOMIAL, POISSON = Gaussian(), Binomial(), Poisson()
LIKELIHOODS: dict[str, Likelihood] = {likelihood.name: likelihood for likelihood in (GAUSSIAN, BINOMIAL, POISSON)}
