"""Runs the study of the four `con` features that need several objectives, into fronts.zarr.

Its problems are those of bbob-constrained with one or three constraints, and a sphere as a second objective.
"""

from functools import partial

import elahpc


def with_a_sphere(number, instance, dim):
    first = elahpc.problem(f"bbob-constrained.f{number:02d}", dim, instance)
    second = elahpc.problem("bbob.f01", dim, 100 + instance)  # its optimum is not the first's
    return lambda x: (first(x), second(x), first.constraints(x))


PROBLEMS = [
    {
        "name": f"sphere_and_f{number:02d}",
        "factory": partial(with_a_sphere, number),
        "instances": "1-5",
        "bounds": [-5, 5],
        "batch": True,
        "objectives": 2,
        "constraints": count,
    }
    for start in range(1, 55, 6)
    for number, count in ((start, 1), (start + 1, 3))
]
FEATURES = ["con.cpo_upo_n", "con.upo_feasible", "con.gd_cpo_upo", "con.hv_uhv_n"]

if __name__ == "__main__":
    study = elahpc.Study.load("constraints").model_copy(update={"problems": PROBLEMS, "features": FEATURES})
    elahpc.run(study, "fronts.zarr", workers=1)
