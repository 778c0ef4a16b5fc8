"""Measuring a sample that has several objectives."""
