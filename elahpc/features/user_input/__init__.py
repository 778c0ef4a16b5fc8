"""From the arrays, tables and declarations that a user gives to a checked sample."""
