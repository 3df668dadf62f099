"""The detectors' opinions, kept from one replay for the next, as sensitivity does not move them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count

from tsmon.detect.contract import Detector
from tsmon.detect.ensemble import Ensemble, Opinion
from tsmon.engine.processor import Processor
from tsmon.engine.series_processor import SeriesProcessor
from tsmon.monitors.settings import MonitorSettings
from tsmon.offline.inputs.spool import Spool, SpoolEntry
from tsmon.state import Runs


class ScoreCache:
    """For replays of the same inputs on the same threads, which differ only in sensitivity.

    The incidents are exact. No series counts as learning, and no shape is named.
    """

    def __init__(self) -> None:
        self._spool = Spool()
        self._opinions: dict[tuple[int, int, int], list[SpoolEntry]] = defaultdict(list)

    def builder(self, job: int) -> Callable[[MonitorSettings], Processor]:
        """Stands in for `build_processor` in one job. Each ensemble is known by when it is made."""
        members = count()

        def build(monitor: MonitorSettings) -> Processor:
            member, ensembles, spool, opinions = next(members), count(), self._spool, self._opinions

            class CachedEnsemble(Ensemble):
                def __init__(self, detectors: Sequence[Detector], excursions: int) -> None:
                    self._entries = opinions[job, member, next(ensembles)]
                    self._recorded = iter(self._entries) if self._entries else None
                    super().__init__(() if self._recorded else detectors, excursions)

                def update(self, runs: Runs) -> Opinion:
                    if self._recorded:
                        return Opinion(**next(self._recorded).arrays())
                    opinion = super().update(runs)
                    self._entries.append(spool.put_arrays(opinion._asdict()))
                    return opinion

            return SeriesProcessor(monitor, CachedEnsemble)

        return build
