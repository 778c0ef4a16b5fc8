"""Reading users' tables and writing exports."""
