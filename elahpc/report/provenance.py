"""What a page says about the results that it rests on."""

from collections.abc import Iterable

from elahpc.analysis.results.joining import origin_cautions
from elahpc.analysis.results.opening import Results


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[object]) -> str:
    return ", ".join(map(str, names))


def describe(results: Results) -> str:
    samples, finished = results.samples, results.inventory["finished"]
    problems = len(samples.drop_duplicates(["function", "instance"]))
    schemes = " and ".join(sorted({source.scheme for source in results.sources} - {""}))
    counts = " to ".join(f"{count:,}" for count in sorted({finished.min(), finished.max()}))
    return (
        f"{counted(len(results.features), 'feature')} on "
        f"{counted(samples['function'].nunique(), 'function')} ({counted(problems, 'problem')}); D = "
        f"{listed(sorted(samples['dim'].unique()))}; {listed(sorted(samples['n'].unique()))} points per "
        f"dimension; replicates: {counts}{schemes and f' ({schemes})'}. From "
        f"{listed(source.name for source in results.sources)}."
    )


def unfinished(results: Results) -> list[str]:
    caution = (
        f"The study is unfinished: this covers only the {int(1000 * results.finished_share) / 10:g} % of "
        "its values that are finished. Run it again to complete it."
    )
    return [caution] if results.finished_share < 1 else []


def cautions(results: Results) -> list[str]:
    """What a reader must know first. Opening the results has warned of all but `unfinished`."""
    return unfinished(results) + origin_cautions(results.sources, results.features)
