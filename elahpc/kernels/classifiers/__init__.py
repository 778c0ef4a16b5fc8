"""Linear, quadratic and mixture discriminant analysis, with cross-validation."""
