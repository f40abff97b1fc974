"""The geometry of masks: regions, morphology and shapes."""
