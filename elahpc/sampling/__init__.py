"""Designs, replicate schemes and seeds."""
