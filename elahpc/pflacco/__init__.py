"""pflacco's four modules, with its signatures and result keys, on elahpc's families.

Write `elahpc.pflacco` where a program imports `pflacco`. docs/pflacco.md lists the values that differ.
"""

name = "pflacco"
