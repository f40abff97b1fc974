"""Recovering lost wavelet coefficients."""
