"""Synthetic scratches, hairs and dust, and the defect segmenter that is trained on them."""
