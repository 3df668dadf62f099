"""From a monitor's settings to its processor. Each kind is imported only when it is asked for."""

from msgspec.structs import replace

from tsmon.engine.processor import Processor
from tsmon.monitors.merging import Merged
from tsmon.monitors.naming.processor import Named
from tsmon.monitors.settings import MonitorSettings
from tsmon.options import Duration


def build_processor(settings: MonitorSettings) -> Processor:
    if settings.kind not in ("series", "modes"):
        in_order = _of_kind(replace(settings, allowed_lateness=Duration(0)))
        processor: Processor = Merged(in_order, settings.allowed_lateness)
    else:
        processor = _of_kind(settings)
    if settings.fields.event_id:
        from tsmon.monitors.deduplication import Deduplicated

        processor = Deduplicated(processor, settings)
    return Named(processor, settings)


def _of_kind(settings: MonitorSettings) -> Processor:
    if settings.transactions:
        from tsmon.monitors.transactions.processor import TransactionProcessor

        return TransactionProcessor(settings, settings.transactions)
    if settings.machine:
        from tsmon.monitors.machines.processor import MachineProcessor

        return MachineProcessor(settings, settings.machine)
    if settings.aggregate:
        from tsmon.monitors.aggregates.processor import AggregateProcessor

        return AggregateProcessor(settings, settings.aggregate)
    if settings.fleet:
        from tsmon.monitors.fleets.processor import FleetProcessor

        return FleetProcessor(settings, settings.fleet)
    if settings.modes:
        from tsmon.monitors.modes.processor import ModeProcessor

        return ModeProcessor(settings, settings.modes)
    from tsmon.engine.series_processor import SeriesProcessor

    return SeriesProcessor(settings)
