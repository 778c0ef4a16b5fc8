"""Why a value is NaN. Stores keep the codes, so a code never changes its meaning."""

from enum import IntEnum


class Reason(IntEnum):
    NONE = 0
    UNDEFINED = 1
    CONSTANT_Y = 2
    TOO_FEW_ROWS = 3
    ONE_VARIABLE = 4
    SINGULAR = 5
    NO_CURVATURE = 6
    MODEL_TOO_LARGE = 7
    CONSTANT_X = 8
    ZERO_ENTROPY = 9
    RAISED = 10
    TIED_Y = 11
    ZERO_COEFFICIENT = 12
    OFF_THE_GRID = 13
    EQUAL_DISTANCES = 14
    NO_ERRORS = 15
    TOO_MANY_ROWS = 16
    OVERFLOW = 17
    TWO_VALUES = 18
    DISCRETE = 19
    NO_OBJECTIVES = 20
    NO_CONSTRAINTS = 21
    ALL_FEASIBLE = 22
    NONE_FEASIBLE = 23
    MISSING_Y = 24
    CONSTANT_VIOLATION = 25
    FEW_OPTIMA = 26
    CONSTANT_MEASURE = 27
    TOO_MANY_OBJECTIVES = 28
    LARGE_FRONT = 29
    ZERO_HYPERVOLUME = 30
    REPEATED_POINTS = 31
    SEVERAL_OBJECTIVES = 32
    OUTSIDE_BOUNDS = 33
    COARSE_GRID = 34
    TOO_MANY_CELLS = 35
    SPARSE_CELLS = 36
    ONE_VALUE = 37
    NO_BARRIER = 38
    EQUAL_SLOPES = 39
    ZERO_DIVISOR = 40
    NO_FUNCTION = 41
    FAILED_CALL = 42
    RUN_TOO_LARGE = 43
    NO_OPTIMUM = 44
    STEP_TOO_LONG = 45
    OTHER_Y = 46
    NO_DISTANCE = 47


EXPLANATIONS = {
    Reason.NONE: "",
    Reason.UNDEFINED: "the formula has no value on this sample",
    Reason.CONSTANT_Y: "y is constant",
    Reason.TOO_FEW_ROWS: "too few rows",
    Reason.ONE_VARIABLE: "needs at least two variables",
    Reason.SINGULAR: "the model's terms are linearly dependent on these rows",
    Reason.NO_CURVATURE: "the squares explain under 1e-10 of y's spread, so their sizes are rounding noise",
    Reason.MODEL_TOO_LARGE: "the model has too many terms to hold in memory",
    Reason.CONSTANT_X: "the rows do not vary enough in X",
    Reason.ZERO_ENTROPY: "H(y) is 0",
    Reason.RAISED: "the feature's function raised an exception",
    Reason.TIED_Y: "too many rows share one value of y",
    Reason.ZERO_COEFFICIENT: "the smallest coefficient is 0 but for rounding",
    Reason.OFF_THE_GRID: "no threshold from 0 to 1e15 on the slopes meets the condition",
    Reason.EQUAL_DISTANCES: "the distances to the nearest rows do not vary",
    Reason.NO_ERRORS: "neither classifier makes an error, so the ratio is 0/0",
    Reason.TOO_MANY_ROWS: "too many rows to compare every pair",
    Reason.OVERFLOW: "the range of y is too wide for a floating-point number",
    Reason.TWO_VALUES: "every variable has two values, so none has a curvature",
    Reason.DISCRETE: "a discrete variable has no differential entropy",
    Reason.NO_OBJECTIVES: "needs more objectives than the problem has",
    Reason.NO_CONSTRAINTS: "the problem has no constraints",
    Reason.ALL_FEASIBLE: "every row is feasible",
    Reason.NONE_FEASIBLE: "no row is feasible",
    Reason.MISSING_Y: "some infeasible rows have no result",
    Reason.CONSTANT_VIOLATION: "all rows violate the constraints equally",
    Reason.FEW_OPTIMA: "too few rows are optimal to measure between them",
    Reason.CONSTANT_MEASURE: "what is correlated is the same everywhere",
    Reason.TOO_MANY_OBJECTIVES: "too many objectives for the exact hypervolume and supported points",
    Reason.LARGE_FRONT: "too many rows are undominated",
    Reason.ZERO_HYPERVOLUME: "the undominated rows have a hypervolume of 0",
    Reason.REPEATED_POINTS: "all neighbours of a row lie at its own point",
    Reason.SEVERAL_OBJECTIVES: "the problem has several objectives; see this feature with @ and their names",
    Reason.OUTSIDE_BOUNDS: "some rows lie outside the bounds",
    Reason.COARSE_GRID: "the grid has too few blocks",
    Reason.TOO_MANY_CELLS: "the grid has too many cells",
    Reason.SPARSE_CELLS: "no cell holds enough rows; take fewer blocks",
    Reason.ONE_VALUE: "a spread needs two values, and there is one: one cell, attractor or level",
    Reason.NO_BARRIER: "the tree is a lone attractor, with no barrier",
    Reason.EQUAL_SLOPES: "the slopes do not vary",
    Reason.ZERO_DIVISOR: "the divisor is 0",
    Reason.NO_FUNCTION: "further evaluations need real variables and one objective",
    Reason.FAILED_CALL: "a further call of the function failed, or gave no finite value",
    Reason.RUN_TOO_LARGE: "the family's run is over its limit of size",
    Reason.NO_OPTIMUM: "needs the option f_opt",
    Reason.STEP_TOO_LONG: "the step is longer than the range of a variable",
    Reason.OTHER_Y: "next to the rows, the function is far from their y; give y unscaled",
    Reason.NO_DISTANCE: "the metric is not defined between some of the rows",
}
