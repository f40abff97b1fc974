"""Makes the detector's weights. docs/detection.md has the commands."""
