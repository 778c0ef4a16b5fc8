"""Reading users' tables and samples."""
