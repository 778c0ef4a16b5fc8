import re
from typing import Annotated

import typer

from elahpc.cli import results_options as shared
from elahpc.cli import study_options as options
from elahpc.errors import InputError


def command(
    stores: shared.Stores,
    out: shared.Out,
    size: Annotated[
        int | None,
        typer.Option(metavar="N", help="Problems in the suite; by default the best of 20 to 30 clusters."),
    ] = None,
    test_suite: Annotated[
        bool, typer.Option("--test-suite", help="Choose a second, disjoint suite too.")
    ] = False,
    prefer: Annotated[
        str, typer.Option(metavar="LIST", help="Suites, 'own' or functions, the most wanted first.")
    ] = "classic,bbob,cec",
    dim: Annotated[
        int | None, typer.Option(min=1, help="By default the one that most problems have.")
    ] = None,
    n: Annotated[
        int | None,
        typer.Option("--n", min=1, help="Points per dimension; by default the largest that most have."),
    ] = None,
    features: shared.Features = None,
    functions: options.Functions = None,
    instances: options.Instances = None,
    runs: Annotated[int, typer.Option(metavar="N", help="Replicates of each problem to train on.")] = 30,
    map_size: Annotated[
        str | None,
        typer.Option("--map", metavar="WxH", help="Units of the map; 75x75, or fewer for few vectors."),
    ] = None,
    topology: Annotated[str, typer.Option(help="rectangular or hexagonal.")] = "rectangular",
    passes: Annotated[int, typer.Option(metavar="N", help="Passes over the vectors.")] = 100,
    max_mic: Annotated[float, typer.Option(help="Measures with a larger MIC form one group.")] = 0.9,
    seeds: Annotated[
        int, typer.Option(metavar="N", help="Maps to train; the later ones show stability.")
    ] = 5,
    seed: Annotated[int, typer.Option(help="The seed of the first map.")] = 1,
    no_figures: shared.NoFigures = False,
    noise_share: shared.NoiseShare = 0.1,
    resamples: shared.Resamples = 0,
) -> None:
    """Choose a few problems that cover the landscapes of many: a study file, and a page with the evidence."""
    from elahpc.report.sample_size_sections import SizeOptions
    from elahpc.report.suite_page import write_suite

    sides, sizes = _sides(map_size), SizeOptions(noise_share, resamples)
    results = shared.open_selection(stores, features=features, functions=functions, instances=instances)
    suite = write_suite(
        results,
        out,
        sizes,
        not no_figures,
        dim=dim,
        n=n,
        runs=runs,
        size=size,
        map_size=sides,
        topology=topology,
        passes=passes,
        prefer=[str(item) for item in options.items(prefer) or ()],
        test_suite=test_suite,
        max_mic=max_mic,
        seeds=seeds,
        seed=seed,
    )
    print(suite.drop(columns="basis").to_string(index=False, float_format="{:.2f}".format))
    print(f"\nThe evidence: {out / 'index.html'}")
    for role in suite["role"].unique() if results.are_stores else ():
        print(f"To run it: elahpc run {out / role}.toml --out {role}.zarr")


def _sides(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"(\d{1,9})(?:[xX×,](\d{1,9}))?", text.strip())):
        raise InputError(f"--map needs a size such as 40x30 or 75, not {text!r}")
    return int(sides[1]), int(sides[2] or sides[1])
