"""The laws of a response. Each is one file, and serves regression and change points alike."""

from penalize_cli.likelihoods.base import Likelihood
from penalize_cli.likelihoods.binomial import Binomial
from penalize_cli.likelihoods.gaussian import Gaussian
from penalize_cli.likelihoods.poisson import Poisson

GAUSSIAN, BINOMIAL, POISSON = Gaussian(), Binomial(), Poisson()
LIKELIHOODS: dict[str, Likelihood] = {likelihood.name: likelihood for likelihood in (GAUSSIAN, BINOMIAL, POISSON)}
