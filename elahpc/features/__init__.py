"""Arrays in, numbers out: one module for each family of features, and the catalogue."""
