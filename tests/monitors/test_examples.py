"""The example settings, on files like those that their comments name."""

import numpy as np
import pandas as pd
import pytest

from tests.conftest import ROOT


def orders(random):
    times = np.sort(random.uniform(0, 2 * 86_400, 40_000))
    times = times[(times < 150_000) | (times > 151_500)]
    table = pd.DataFrame({"time": pd.to_datetime(times.round(), unit="s", origin="2026-01-01")})
    return table.assign(order=table.index, shop="north", amount=random.uniform(5, 9, len(table)))


def inverters(random):
    sun = np.maximum(np.sin(np.arange(1440) * 2 * np.pi / 288), 0) * random.uniform(0.5, 1, 1440)
    table = pd.DataFrame({f"inv{n}": sun * random.normal(5 + n, 0.05, 1440) for n in range(6)})
    table.loc[1200:1260, "inv2"] = 0
    return table.assign(time=pd.date_range("2026-06-01", periods=1440, freq="5min"))


def torque(random):
    steps = np.arange(200)
    clean = np.r_[40 + 8 * np.sin(steps * np.pi / 4), 70 + 6 * (steps % 4 < 2)]
    return pd.DataFrame({"torque": random.normal(clean, 0.5)})


@pytest.mark.parametrize(
    ("example", "make", "wanted"),
    [
        ("aggregates", orders, {"north/count", "north/sum"}),
        ("fleet", inverters, {"inv2"}),
        ("modes", torque, {"rows"}),
    ],
)
def test_an_example_finds_its_incident(cli, tmp_path, example, make, wanted):
    rows, alerts = tmp_path / "rows.csv", tmp_path / "alerts.csv"
    make(np.random.default_rng(0)).to_csv(rows, index=False)
    done = cli("replay", rows, "--config", ROOT / "config" / f"{example}.toml", "--alerts", alerts)
    assert done.returncode == 0, done.stderr
    assert sorted(pd.read_csv(alerts)["series"]) == sorted(wanted)
