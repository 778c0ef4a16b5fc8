"""Differential entropy by k-d partitioning: one rule, and a kernel for each shape of input."""
