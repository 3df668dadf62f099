"""From a monitor's settings to its processor. Each kind is imported only when it is asked for."""

from tsmon.engine.processor import Processor
from tsmon.monitors.settings import MonitorSettings


def build_processor(settings: MonitorSettings) -> Processor:
    processor = _of_kind(settings)
    if settings.kind != "series":
        from tsmon.monitors.merging import Merged

        processor = Merged(processor, settings.allowed_lateness)
    if settings.fields.event_id:
        from tsmon.monitors.deduplication import Deduplicated

        processor = Deduplicated(processor, settings)
    return processor


def _of_kind(settings: MonitorSettings) -> Processor:
    if settings.transactions is not None:
        from tsmon.monitors.transactions.processor import TransactionProcessor

        return TransactionProcessor(settings, settings.transactions)
    from tsmon.engine.series_processor import SeriesProcessor

    return SeriesProcessor(settings)
