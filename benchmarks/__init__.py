"""Measurements and their targets. docs/benchmarks.md explains how to run them."""
