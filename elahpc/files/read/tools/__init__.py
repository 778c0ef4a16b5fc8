"""One file for each tool whose tables are known by their columns, in whatever format they were saved."""
