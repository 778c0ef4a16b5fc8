"""The built-in families of features: one file each, named as the family."""
