"""The estimates of σ² that every regression shares."""


def residual_variance(rss: float, n: float, freedom: float, least_spare: float = 1) -> float | None:
    """From a fit with no bias left. For a smoother A, the freedom is 2 Tr A − Tr AᵀA."""
    return float(rss / (n - freedom)) if n - freedom >= least_spare else None
