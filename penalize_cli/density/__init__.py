"""Densities: kernel estimates by PCO and by Lepski's method, histograms and mixtures."""
