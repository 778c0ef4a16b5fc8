"""Tests, estimators and clustering that the analyses are built from."""
