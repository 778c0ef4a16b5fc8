import re

import pytest

from tests.features.feature_page import PAGE, page


def test_the_page_of_features_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "run: python -m tests.features.feature_page"


@pytest.mark.filterwarnings("ignore:NaN for")
def test_the_examples_for_pflacco_users_run():
    names = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE.with_name("pflacco.md").read_text("utf-8"), re.S):
        exec(code, names)
    assert names["features"].shape == (64,)
    assert names["table"].shape == (24, 64)
    assert "ic.h.max" in names["some"]
