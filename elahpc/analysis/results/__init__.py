"""Stores, datasets and users' tables, opened and joined for analysis."""
