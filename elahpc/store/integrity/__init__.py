"""Finding damaged files in a store, and repairing it."""
