"""Cloning and healing: repairs that copy pixels from a source elsewhere in the photo."""
