"""A store's attributes, arrays and coordinates: creating them, and growing them for a new run."""
