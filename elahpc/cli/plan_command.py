from elahpc.cli import study_options as options


def command(
    study: options.StudyName,
    dims: options.Dims = None,
    n: options.Sizes = None,
    replicates: options.Replicates = None,
    functions: options.Functions = None,
    instances: options.Instances = None,
    features: options.Features = None,
    workers: options.Workers = None,
) -> None:
    """Forecast a study's blocks, time, memory and disk."""
    chosen = options.load_study(
        study, replicates, dims=dims, n=n, functions=functions, instances=instances, features=features
    )
    print(chosen.plan(workers))
