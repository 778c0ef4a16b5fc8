"""Computing a study: the block function, the lazy dataset, and the resumable run."""
