"""The wavelet workspace."""
