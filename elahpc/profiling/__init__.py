"""One sample: its error bars, the rows that it needs, and the benchmarks that it resembles."""
