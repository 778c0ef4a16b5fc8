"""Analyses: from a store, a results dataset or a table of features to pandas and xarray objects."""

import lazy_loader

# __init__.pyi lists the public names. Each is imported on first use, so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
