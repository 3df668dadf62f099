"""Every kind of detector that settings can name, and the ready-made ensembles."""

from typing import NamedTuple

from tsmon.detect.clusters import MicroClusters
from tsmon.detect.contract import Detector
from tsmon.detect.density.histogram import Histogram
from tsmon.detect.density.lof import LocalOutlierFactor
from tsmon.detect.distance.db_outliers import DistanceOutliers
from tsmon.detect.distance.discords import Discords
from tsmon.detect.distance.neighbours import Neighbours
from tsmon.detect.plugins import Plugin, River
from tsmon.detect.regression.autoregression import Autoregression
from tsmon.detect.regression.periodic import Periodic
from tsmon.detect.regression.seasonal import Seasonal
from tsmon.detect.statistical.changes import Activity, LevelChange, SpreadChange, TrendChange
from tsmon.detect.statistical.counts import Counts
from tsmon.detect.statistical.mahalanobis import Mahalanobis
from tsmon.detect.statistical.spectrum import SpectralChange
from tsmon.detect.statistical.tails import ExtremeValue, Quantile
from tsmon.detect.statistical.words import RareWords
from tsmon.detect.statistical.zscore import ZScore
from tsmon.options import Duration

AnyDetector = (
    ZScore | Quantile | ExtremeValue | Counts | LevelChange | SpreadChange | TrendChange
    | Activity | SpectralChange | RareWords | Mahalanobis
    | Neighbours | DistanceOutliers | Discords
    | LocalOutlierFactor | Histogram
    | Autoregression | Seasonal | Periodic
    | MicroClusters
    | Plugin | River
)  # fmt: skip


class Preset(NamedTuple):
    detectors: tuple[Detector, ...]
    history: int  # recent readings kept, as an alert's evidence
    excursions: int  # remembered, to recognise a routine


PRESETS = {
    "default": Preset(
        (
            Autoregression(weight=1.24),
            Seasonal(weight=1.03),
            Seasonal(period=Duration.parse("1w"), bins=336, cycles=2, weight=0.68),
            Periodic(weight=0.71),
            TrendChange(weight=1.27),
            Activity(weight=1.05),
            Neighbours(form="wavelet", window=32, members=96, against="range", weight=0.96),
            Neighbours(form="dft", window=32, size=5, hop=4, members=96, weight=0.7),
            Discords(form="sax", window=64, hop=4, size=8, members=64, weight=1.15),
            Histogram(form="wavelet", weight=0.62),
        ),
        history=256,
        excursions=32,
    ),
    "light": Preset((ZScore(local=False, weight=1.4),), history=32, excursions=6),
}
