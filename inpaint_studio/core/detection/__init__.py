"""Where overlays and defects are."""
