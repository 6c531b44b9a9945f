"""Bandwidths for kernel densities and local-linear regression: PCO and Goldenshluger-Lepski."""
