"""Synthetic overlays on photos, and the two networks that are trained on them."""
