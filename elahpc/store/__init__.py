"""A study's results on disk, in Zarr. docs/store.md describes the format."""
