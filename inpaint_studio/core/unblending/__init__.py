"""Recovering what shows through and around an overlay."""
