"""What a feature and a family must declare, the catalogue of families, and how they are run on a sample."""
