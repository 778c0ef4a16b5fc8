"""Named functions with their bounds, evaluated in batches: one module for each suite."""
