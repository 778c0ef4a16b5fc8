"""Figures and pages from the analyses' tables."""
