"""The reading options, through a command that has them."""

import pandas as pd

from tests.io.test_exports import EXPORTS


def test_a_refusal_names_the_option_that_then_settles_it(cli, tmp_path):
    path, scores = EXPORTS / "ambiguous_dates.csv", tmp_path / "scores.csv"
    refused = cli("replay", path)
    assert refused.returncode == 2 and "--date-order" in refused.stderr
    done = cli("replay", path, "--date-order", "mdy", "--zone", "+01:00", "--scores", scores)
    assert done.returncode == 0 and "month first, zone +01:00" in done.stdout
    assert pd.read_csv(scores)["timestamp"][0] == "2026-03-03T23:00:00Z"


def test_a_misspelt_option_value_gets_a_suggestion(cli):
    refused = cli("replay", EXPORTS / "expected.csv", "--format", "jsn")
    assert refused.returncode == 2 and "Did you mean 'json'" in refused.stderr
