from . import analysis as analysis
from .clusters.cluster_file import cluster as cluster
from .engine.driver import run as run
from .engine.lazy import dataset as dataset
from .errors import InputError as InputError
from .errors import RunError as RunError
from .features.one_sample import compute_features as compute_features
from .files.designs import design as design
from .files.write.vectors import table as table
from .problems.catalogue import problem as problem
from .profiling.answers.public import explain as explain
from .profiling.answers.public import importance as importance
from .profiling.comparison import compare as compare
from .profiling.summary import profile as profile
from .study.description import Study as Study

__version__: str
