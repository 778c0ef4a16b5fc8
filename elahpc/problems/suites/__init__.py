"""The built-in suites of benchmark problems."""
