"""Computing a study: the block function, the lazy dataset, the store, the resumable run, clusters."""
