"""From a monitor's settings to its processor."""

from tsmon.engine.processor import Processor
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.monitors.settings import MonitorSettings


def build_processor(settings: MonitorSettings) -> Processor:
    return SeriesProcessor(settings)
