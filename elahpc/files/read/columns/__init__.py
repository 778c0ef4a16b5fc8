"""What a table's columns mean: variables, results, constraints, or bookkeeping."""
