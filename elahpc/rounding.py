"""When two computed values count as the same."""

ROUNDING = 1e-12
"""Values that differ by less than this share of their size are equal."""
