from typing import Annotated, Any

import typer

from elahpc.analysis.reliability.thresholds import Thresholds
from elahpc.cli import results_options as shared
from elahpc.cli import study_options as options

_HEADINGS = "variance functions instances sizes uncorrelated reliable selected resampling"


def _rule(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Rules of the verdict")


def command(
    stores: shared.Stores,
    out: shared.Out,
    features: shared.Features = None,
    functions: options.Functions = None,
    instances: options.Instances = None,
    dims: options.Dims = None,
    n: options.Sizes = None,
    replicates: shared.FirstReplicates = None,
    no_figures: shared.NoFigures = False,
    alpha: Annotated[float, typer.Option(help="The level of all tests.")] = 0.05,
    noise_share: shared.NoiseShare = 0.1,
    resamples: shared.Resamples = 0,
    max_noise: Annotated[
        float, _rule("Largest share of variance due to sampling noise.")
    ] = Thresholds.max_noise,
    max_volatility: Annotated[float, _rule("Largest volatility.")] = Thresholds.max_volatility,
    min_separation: Annotated[
        float, _rule("Least separation of functions, 0.5 to 1.")
    ] = Thresholds.min_separation,
    max_instance: Annotated[
        float, _rule("Largest share of variance due to instances.")
    ] = Thresholds.max_instance,
    max_size: Annotated[float, _rule("Largest share of variance due to sample size.")] = Thresholds.max_size,
    min_finite: Annotated[float, _rule("Least share of finite values.")] = Thresholds.min_finite,
    max_correlation: Annotated[
        float, _rule("The correlation that counts as high.")
    ] = Thresholds.max_correlation,
    max_shift: Annotated[
        float, _rule("Largest shift of resamples, in standard deviations.")
    ] = Thresholds.max_shift,
    max_selected: Annotated[int, _rule("Most features to select.")] = Thresholds.max_selected,
) -> None:
    """Say which features can be trusted: a page with the verdict and its evidence, tables and figures."""
    from elahpc.report.drawing import label
    from elahpc.report.reliability_page import ANSWERS, write_report
    from elahpc.report.sample_size_sections import SizeOptions

    thresholds = Thresholds(
        max_noise=max_noise,
        max_volatility=max_volatility,
        min_separation=min_separation,
        max_instance=max_instance,
        max_size=max_size,
        min_finite=min_finite,
        max_correlation=max_correlation,
        max_shift=max_shift,
        max_selected=max_selected,
    )
    sizes = SizeOptions(noise_share, resamples, alpha)
    results = shared.open_selection(
        stores, replicates, features=features, functions=functions, instances=instances, dims=dims, n=n
    )
    verdict = write_report(results, out, thresholds, sizes, not no_figures)[ANSWERS]
    words = verdict.astype("string").replace({"True": "yes", "False": "no"}).fillna("-")
    print(words.rename(index=label).rename_axis(None).to_string(header=_HEADINGS.split()))
    print("\nyes: the feature passes on that question; -: the study cannot say.")
    print(f"The evidence: {out / 'index.html'}")
