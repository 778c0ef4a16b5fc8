"""What was asked of a store, and how much of that is finished."""
