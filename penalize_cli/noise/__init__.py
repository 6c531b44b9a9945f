"""The one estimate of the noise: its size, its variation, its dependence and its outliers."""
