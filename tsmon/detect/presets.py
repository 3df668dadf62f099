"""The ready-made ensembles."""

from tsmon.detect.contract import Detector
from tsmon.detect.forecast import Forecast

PRESETS: dict[str, tuple[Detector, ...]] = {"default": (Forecast(),), "light": (Forecast(),)}
