import numpy as np
import pandas as pd
import pytest

import elahpc
from elahpc.files.read.features import read_feature_table

CLEAN = "function,instance,dim,a,b\n10,1,5,0.5,1e3\n10,1,5,0.25,\n2,7,5,-1.5,inf\n"

pytestmark = pytest.mark.filterwarnings("ignore:columns with")


def table_of(text, folder):
    (folder / "mine.csv").write_text(text, encoding="utf-8")
    return elahpc.table(read_feature_table(folder / "mine.csv"))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        ",fid,iid,Dimension,run,a,b\n0,10,1,5,1,0.5,1000\n1,2,7,5,1,-1.5,Inf\n2,10,1,5,2,0.25,NA\n",
    ],
    ids=["clean", "from a spreadsheet", "from pandas, with other headings"],
)
def test_rows_of_one_problem_are_its_replicates(text, tmp_path):
    keys = {"function": ["10", "10", "2"], "instance": [1, 1, 7], "dim": 5, "n": 1, "replicate": [0, 1, 0]}
    expected = pd.DataFrame({**keys, "a": [0.5, 0.25, -1.5], "b": [1000, np.nan, np.inf]})
    pd.testing.assert_frame_equal(table_of(text, tmp_path), expected, check_dtype=False)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("function", "name", "a column 'function'"),
        ("0.25", "slow", "column 'a' has 'slow' on line 3"),
        ("2,7", "2,7.5", "'instance' needs whole numbers"),
        ("2,7", ",7", "'function' is empty in row 3"),
        ("10,", "10.,", "'10.' and '10' look like one"),
        ("dim", "iid", "two columns stand for 'instance'"),
        ("instance", "sample_size", "in a column 'n'"),
    ],
)
def test_what_is_wrong_is_named(old, new, message, tmp_path):
    with pytest.raises(elahpc.InputError, match=f"mine.csv: .*{message}"):
        table_of(CLEAN.replace(old, new, 1), tmp_path)


def test_a_column_of_remarks_is_left_out_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="the columns note"):
        assert list(table_of("function,note,a\nwing,checked,1.5\nwing,,2.5\n", tmp_path))[-2:] == [
            "replicate",
            "a",
        ]


def test_a_table_too_sparse_to_hold_is_refused_at_once():
    numbers = np.arange(1, 20_001)
    with pytest.raises(elahpc.InputError, match="over the limit"):
        elahpc.table(pd.DataFrame({"function": numbers, "instance": numbers, "a": 1.0}))


def test_valid_utf8_is_never_taken_for_another_encoding(tmp_path):
    rows = "".join(f"wing,{number}.0346,0.8216\n" for number in range(12))
    assert table_of(f"function,a,b\n{rows}wing,−0.0537,0.5811\n", tmp_path)["a"].min() == -0.0537
