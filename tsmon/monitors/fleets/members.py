"""A fleet's series: their means over recent steps, their groups, and what is usual for each."""

from collections.abc import Iterator

import numpy as np

from tsmon.arrays import Bools, Floats, Ints, as_floats
from tsmon.engine.rows import groups_of
from tsmon.engine.slots import Slots
from tsmon.monitors.fleets.grouping import NO_GROUP, SMALLEST, peer_groups
from tsmon.monitors.fleets.peers import compare, quantiles, shapes_of

WINDOWS = 6  # that are remembered
_LEAST_WINDOWS = 2  # before a series is judged
_LIMIT = 3.0  # times the expected miss
_SLIGHT = 0.15  # of a series' own movement: a miss this small is always to be expected
_MOST_PEERS = 2 / 3  # a miss that the rest of the group share is no departure
_FOLLOWS = 0.7  # a series has a usual gain if its miss is at most this share of its spread


class Members(Slots):
    def __init__(self, window: int, ahead: int) -> None:
        """The last `ahead` columns collect the steps since the last comparison."""
        self._window, self._past = window, WINDOWS * window
        sums, counts = np.zeros(self._past + ahead), np.zeros(self._past + ahead, np.float32)
        super().__init__(
            sums=sums, counts=counts, groups=NO_GROUP, gains=0.0, misses=np.nan, scores=np.nan
        )

    def add(self, slots: Ints, steps: Ints, values: Floats) -> None:
        """`steps` count from the end of the last comparison's window."""
        cells = slots * self["sums"].shape[1] + self._past + steps
        np.add.at(self["sums"].reshape(-1), cells, values)
        np.add.at(self["counts"].reshape(-1), cells, np.float32(1))

    def shift(self, steps: int) -> None:
        for table in (self["sums"], self["counts"]):
            table[:, :-steps] = table[:, steps:]
            table[:, -steps:] = 0

    def erase(self, slot: int, steps: int) -> None:
        """Forget the latest steps before the present window, so that they never count as usual."""
        columns = slice(max(self._past - steps, 0), self._past - self._window)
        self["sums"][slot, columns] = self["counts"][slot, columns] = 0

    def window(self, slots: Ints, age: int = 0) -> Floats:
        end = self._past - age * self._window
        columns = slice(end - self._window, end)
        with np.errstate(invalid="ignore"):
            return as_floats(self["sums"][slots, columns] / self["counts"][slots, columns])

    def groups(self) -> Iterator[Ints]:
        return (slots for group, slots in groups_of(self["groups"]) if group != NO_GROUP)

    def regroup(self, strays: Bools, wanted: int | None) -> None:
        """A stray keeps what was usual for it, and goes with most of its former peers."""
        before, groups = self["groups"].copy(), self["groups"]
        by_name = np.array(sorted(range(len(self.names)), key=self.names.__getitem__), np.int64)
        slots = by_name[~strays[by_name]]
        shapes = np.hstack([shapes_of(self.window(slots, age)) for age in range(WINDOWS)])
        present = ~np.isnan(shapes).all(axis=1)
        groups[:] = NO_GROUP
        groups[slots[present]] = peer_groups(shapes[present], wanted)
        self["misses"][slots] = np.nan
        for members in self.groups():
            self._learn(members)
        for slot in np.flatnonzero(strays):
            peers = groups[(before == before[slot]) & ~strays & (groups != NO_GROUP)]
            groups[slot] = np.bincount(peers).argmax() if len(peers) else NO_GROUP
        # Too few are left to form a group by themselves, so the old ones stay together.
        for group in np.unique(before[strays & (groups == NO_GROUP)]):
            groups[before == group] = groups.max() + 1
            self._learn(np.flatnonzero(before == group), strays)

    def _learn(self, slots: Ints, spared: Bools | None = None) -> None:
        fits = np.array([compare(self.window(slots, age))[1] for age in range(WINDOWS)])
        gains, misses, spreads = (quantiles(each.T, 0.5) for each in fits.swapaxes(0, 1))
        misses[np.isfinite(fits[:, 1]).sum(axis=0) < _LEAST_WINDOWS] = np.nan
        gains = np.where(misses <= _FOLLOWS * spreads, gains, 0)
        chosen = slice(None) if spared is None else ~spared[slots]
        self["gains"][slots[chosen]], self["misses"][slots[chosen]] = gains[chosen], misses[chosen]

    def score_among(self, slot: int, peers: Ints, gain: float, miss: float) -> float:
        """Against former peers, by the gain and the miss that were usual for it among them."""
        gains = np.append(gain, self["gains"][peers])
        with np.errstate(all="ignore"):
            fits = compare(self.window(np.append(slot, peers)), gains)[1]
            if np.isfinite(fits.misses).sum() < SMALLEST:
                return np.nan
            return float(fits.misses[0] / (_LIMIT * max(miss, _SLIGHT * fits.spreads[0])))

    def score(self, strays: Bools) -> None:
        self["scores"][:] = np.nan
        for slots in self.groups():
            with np.errstate(all="ignore"):
                fits = compare(self.window(slots), self["gains"][slots])[1]
                if np.isfinite(fits.misses).sum() >= SMALLEST:
                    # A series that has never moved is held to its peers' usual miss.
                    usual = self["misses"][slots]
                    usual = np.where(usual == 0, max(np.nan_to_num(usual).mean(), 1e-150), usual)
                    ratios = np.sort((fits.misses / usual)[~strays[slots]])
                    ratios = ratios[~np.isnan(ratios)]
                    peers = ratios[int(_MOST_PEERS * (len(ratios) - 1))] if len(ratios) else 1
                    expected = np.maximum(usual * max(peers, 1), _SLIGHT * fits.spreads)
                    self["scores"][slots] = fits.misses / (_LIMIT * expected)
