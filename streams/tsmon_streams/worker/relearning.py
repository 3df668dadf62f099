"""Outdated series learn their stored points again, a few at a time, while the others go on."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from tsmon.engine.processor import Processor
from tsmon.engine.relearning import Past, Wanted
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.monitors.delegating import Delegating
from tsmon_streams.store.blocks import bucket_of

ReadPasts = Callable[[Mapping[str, Wanted]], Mapping[str, Past]]

AT_ONCE = 2_000_000  # points that are learnt before the readings that wait: a few seconds' work
SLICE = 400_000  # and between two steps
_OVERHEAD = 1000  # what a series costs beside its points


def outdated(processor: Processor, changed_only: bool = False) -> list[str]:
    engine = engine_of(processor)
    return engine.outdated(changed_only) if engine else []


def first(processor: Processor, names: Iterable[str], budget: float) -> list[str]:
    """As many of these outdated series as the budget allows. Those of one bucket go together."""
    if not (engine := engine_of(processor)):
        return []
    return next(_slices(engine, sorted(names, key=lambda n: (bucket_of(n), n)), budget), [])


def relearn(processor: Processor, names: Iterable[str], read: ReadPasts) -> None:
    if not (engine := engine_of(processor)):
        return
    due = set(engine.outdated())  # under other settings, a journal may name others
    for some in _slices(engine, [name for name in names if name in due], SLICE):
        for name, past in read({name: engine.wanted(name) for name in some}).items():
            engine.relearn(name, past)


def _slices(engine: SeriesProcessor, names: Iterable[str], budget: float) -> Iterator[list[str]]:
    some, cost = [], 0
    for name in names:
        some.append(name)
        cost += engine.wanted(name).cost + _OVERHEAD
        if cost >= budget:
            yield some
            some, cost = [], 0
    if some:
        yield some


def engine_of(processor: Processor) -> SeriesProcessor | None:
    while isinstance(processor, Delegating):
        processor = processor.inner
    return processor if isinstance(processor, SeriesProcessor) else None
