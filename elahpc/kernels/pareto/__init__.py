"""Several objectives: dominance, hypervolume, supported points, and all three among neighbours."""
