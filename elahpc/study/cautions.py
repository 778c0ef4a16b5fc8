"""What would make a study's values mislead, said before anything runs."""

from collections.abc import Iterator

from elahpc.features.evaluating.evaluating_family import EvaluatingFamily
from elahpc.features.user_input.input_warnings import MOST_LEAK
from elahpc.sampling.schemes import replicate_rows
from elahpc.study.problem_index import ProblemIndex
from elahpc.study.recipe import Recipe


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def cautions(recipe: Recipe, problems: ProblemIndex, least_n: int) -> Iterator[str]:
    if absent := [label for label, dims in problems.dims_of.items() if not dims]:
        yield f"left out, as not defined at these dims: {_some(absent)}"
    selection = recipe.selection
    of_pairs = [
        name
        for (name, feature), family in zip(selection.features.items(), selection.families, strict=True)
        if feature.noise == "pairs" and family.warns_of_bootstrap
    ]
    if recipe.scheme == "bootstrap" and of_pairs:
        yield (
            "the bootstrap repeats rows, which are then each other's neighbours, so it distorts the "
            f"replicates of {_some(of_pairs)}. Set the scheme of `replicates` to 'subsample' or 'independent'"
        )
    from_rows = {
        f.name: None for f in selection.families if isinstance(f, EvaluatingFamily) and f.starts_from_rows
    }
    if recipe.resamples and from_rows:
        yield (
            f"all runs of {_some(list(from_rows))} start from one sample, so their spread leaves out its "
            "noise, and is 0 where a run takes every row. Set the scheme of `replicates` to 'independent'"
        )
    for label, problem in recipe.custom_problems.items():
        if (space := problem.signature.space) is not None:
            rows = replicate_rows(recipe.scheme, space.dim * least_n, recipe.fraction)
            spare = sum(len(one.choices or ()) - 1 for one in space.variables if one.is_categorical)
            if spare > MOST_LEAK * (rows - 1):
                yield (
                    f"{label!r} has many labels for a replicate of {rows:,} rows: their codes alone can "
                    f"make an R² of about {min(1, spare / max(1, rows - 1)):.2g} from noise. A replicate "
                    f"of {round(spare / MOST_LEAK) + 1:,} rows brings that down to {MOST_LEAK:g}; raise n"
                )
