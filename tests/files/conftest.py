import pandas as pd
import pytest

from elahpc.errors import InputError
from elahpc.files.read.samples import Reading, file_samples


@pytest.fixture(scope="module")
def read_all(tmp_path_factory):
    """The samples of a path, a DataFrame, text or bytes, by label. The first fault is raised."""
    scratch = tmp_path_factory.mktemp("samples") / "sample"

    def samples(content, **reading):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        if isinstance(content, str | bytes):
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)
            content = scratch
        found = {
            ", ".join(labels): sample for labels, sample in file_samples(str(content), Reading(**reading))
        }
        for sample in found.values():
            if isinstance(sample, InputError):
                raise sample
        return found

    return samples


@pytest.fixture(scope="module")
def read(read_all):
    def sample(content, **reading):
        (found,) = read_all(content, **reading).values()
        return found

    return sample
