"""L-BFGS-B for many searches that advance together, so that their trial points can go out in one batch.

The method is that of Byrd, Lu, Nocedal and Zhu (1995), with the projection of Morales and Nocedal (2011) and
the line search of Moré and Thuente (1994). Its constants are those that SciPy and R use.
"""
