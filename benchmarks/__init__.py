"""Measurements of speed and of statistical claims. Run each with `python -m benchmarks.NAME`."""
