"""What the families that cut the box into a grid of cells have in common."""
