"""Choosing a few problems that cover the landscapes of many."""
