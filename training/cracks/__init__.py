"""Synthetic damage of old prints and film, and the crack segmenter that is trained on it."""
