"""Calling users' expensive functions, in child processes and with a journal."""
