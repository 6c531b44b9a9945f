"""Kernel density estimation: the sample in standard units, and the sums by which bandwidths are compared."""
