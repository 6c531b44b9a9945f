"""Factorisations, sweeps, spectra, segmentation engines and EM."""
