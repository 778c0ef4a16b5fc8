"""How many points a feature needs."""
