"""The public contract, over every detector and form."""

import struct
import tomllib
from typing import get_args

import numpy as np
import pytest

import tsmon
from tests.conftest import ROOT
from tests.engine.playing import alerts_of, clock, noise, rows
from tsmon import detect
from tsmon.detect.presets import PRESETS, AnyDetector

HERE = "tests.detect.test_contract"


class Jump:
    def __init__(self, scale=1.0):
        self.scale, self.last = scale, np.nan

    def score_one(self, value):
        return abs(value - self.last) / self.scale

    def learn_one(self, value):
        self.last = value


class SavedJump(Jump):
    def save(self):
        return struct.pack("d", self.last)

    def load(self, saved):
        (self.last,) = struct.unpack("d", saved)


class Shared(Jump):
    """Wrong on purpose: every series' instance learns into the class."""

    def learn_one(self, value):
        self.last = Shared.total = getattr(Shared, "total", 0) / 2 + value


class Failing(Jump):
    def learn_one(self, value):
        raise KeyError("oops")


BUILT_IN = [kind() for kind in get_args(AnyDetector) if not issubclass(kind, detect.Plugin)]
ON_WINDOWS = (
    *(detect.Neighbours, detect.DistanceOutliers, detect.Discords, detect.Mahalanobis),
    *(detect.LocalOutlierFactor, detect.Histogram, detect.MicroClusters),
)
DETECTORS = [
    *BUILT_IN,
    *(kind(form=form) for kind in ON_WINDOWS for form in ("dft", "wavelet", "sax")),
    *(detector for preset in PRESETS.values() for detector in preset.detectors),
    detect.Neighbours(form="wavelet", wavelet="db2", k=3, hop=3),
    detect.Discords(metric="dtw"),
    detect.LevelChange(test="cusum"),
    detect.Plugin(path=f"{HERE}:Jump"),
    detect.Plugin(path=f"{HERE}:SavedJump"),
]


@pytest.mark.parametrize("detector", DETECTORS, ids=lambda detector: detector.name)
def test_detector_keeps_the_contract(detector):
    detect.check_detector(detector)


def test_the_check_catches_state_shared_between_series():
    with pytest.raises(AssertionError, match="other series"):
        detect.check_detector(detect.Plugin(path=f"{HERE}:Shared"))


def with_fault(finds):
    values, steps = noise(8000) + 6 * np.sin(np.arange(8000) * 2 * np.pi / 48), np.arange(300)
    fault = {"spread": noise(300, 1, 0, 20), "trend": steps / 2, "rhythm": 30 * np.sin(steps)}
    values[7000:7300] += fault.get(finds, 80.0)
    return values


@pytest.mark.parametrize("detector", BUILT_IN, ids=lambda detector: detector.name)
def test_each_detector_alone_finds_a_blatant_fault_and_little_else(detector):
    values = with_fault("rhythm" if detector.name in ("rare_words", "discord") else detector.finds)
    settings = {"kind": detector.__struct_config__.tag}
    raised = rows(alerts_of(values, 300, detectors=[settings]), 300)
    assert any(7000 <= row < 7300 for row in raised)
    assert sum(row < 7000 for row in raised) <= 1


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("river.anomaly:GaussianScorer", {}),
        ("river.anomaly:HalfSpaceTrees", {"seed": 1, "n_trees": 3, "limits": {"value": [0, 40]}}),
        ("river.anomaly:StandardAbsoluteDeviation", {}),
    ],
)
def test_a_river_detector_is_named_in_settings(path, options):
    values = noise(1500)
    values[1200] = 39
    scores = detect.River(path=path, options=options).score(values)
    assert scores[1200] >= np.quantile(scores[600:], 0.95)
    monitor = tsmon.Monitor({"detectors": [{"kind": "river", "path": path, "options": options}]})
    monitor.process("s", clock(1500), values)
    assert monitor.latest.points.scores[1200] > np.median(monitor.latest.points.scores[600:])


@pytest.mark.parametrize("name", ["Jump", "SavedJump"])
def test_a_plug_in_carries_on_after_a_restore(name):
    plugin = {"kind": "python", "path": f"{HERE}:{name}", "calibrate": False}
    settings = {"detectors": [plugin | {"options": {"scale": 30}}]}
    before, after = tsmon.Monitor(settings), tsmon.Monitor(settings)
    before.process("s", clock(300), noise(300))
    after.restore(before.snapshot())
    (alert,) = after.process("s", clock(301)[300:], [80.0])
    assert alert.detector == name


def test_a_plug_in_that_fails_is_named():
    with pytest.raises(tsmon.InputError, match="Failing failed with KeyError"):
        alerts_of(noise(5), detectors=[{"kind": "python", "path": f"{HERE}:Failing"}])


def test_the_example_settings_use_every_family():
    path = ROOT / "config" / "detectors.toml"
    named = tomllib.loads(path.read_text())["monitors"][0]["detectors"]
    assert {entry["kind"] for entry in named} == {d.__struct_config__.tag for d in BUILT_IN}
    assert tsmon.Monitor(path).process("s", clock(8000, 300), with_fault("value"))
