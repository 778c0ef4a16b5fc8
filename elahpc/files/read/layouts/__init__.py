"""One file for each way of laying a table out in bytes. `files/read/tables.py` lists them."""
