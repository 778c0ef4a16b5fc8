"""Numerical routines: arrays in, arrays out. Nothing here imports the rest of elahpc."""
