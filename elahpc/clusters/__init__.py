"""Dask clusters on this machine, on SLURM and on PBS."""
