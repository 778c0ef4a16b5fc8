"""Writing tables, archives and profiles."""
