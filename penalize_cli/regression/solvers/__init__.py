"""The solvers that only regressions use."""
