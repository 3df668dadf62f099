"""The figures that `--labels` prints, against a scorer that shares no code with tsmon."""

import json
import subprocess
import sys

import pytest

import tsmon
from tsmon.io import write_table


def test_figures_on_nab_equal_those_of_the_judge(public_data, tmp_path):
    if not (judge := public_data.parent / "judge.py").exists():
        pytest.skip("there is no judge.py beside the public data sets")
    nab, alerts = public_data / "nab", tmp_path / "alerts.csv"
    result = tsmon.replay(nab / "series", labels=nab / "labels.csv", preset="light")
    write_table(result.alerts, alerts)

    def judged(*arguments):
        return json.loads(subprocess.check_output([sys.executable, judge, *arguments, alerts]))

    (ours,), events = result.evaluations, judged("events", nab)
    assert round(ours.nab_score, 1) == judged("nab")["score"] > 0
    for name in ("f1", "recall", "precision", "incidents", "alerts", "silent"):
        assert round(getattr(ours, name), 3) == events[name], name
