"""Spends a day's reviews on its highest scores, without knowing the rest of the day."""

from typing import Any

import numpy as np

from tsmon.arrays import Bools, Floats, Ints
from tsmon.batch import DAY
from tsmon.engine.zones import local_times

_MOST_REMEMBERED = 50_000  # candidates a day


class Budget:
    """An event gets a review unless, yesterday, enough better ones were still to come."""

    def __init__(self, reviews: int, zone: str) -> None:
        self._reviews, self._zone = reviews, zone
        self._day, self._spent = 0, 0
        self._today: list[tuple[float, float]] = []  # each candidate's time of day and score
        self._yesterday = np.zeros((0, 2))

    def grant(self, times: Ints, scores: Floats) -> Bools:
        granted = np.zeros(len(times), bool)
        for place, time in enumerate(local_times(times, self._zone).tolist()):
            day, moment = divmod(time, DAY)
            if day > self._day:
                self._yesterday = np.reshape(self._today if day == self._day + 1 else [], (-1, 2))
                self._day, self._spent, self._today = day, 0, []
            if len(self._today) < _MOST_REMEMBERED:
                self._today.append((float(moment), float(scores[place])))
            if (left := self._reviews - self._spent) > 0:
                moments, rivals = self._yesterday.T
                granted[place] = ((moments > moment) & (rivals > scores[place])).sum() < left
                self._spent += int(granted[place])
        return granted

    def dump(self) -> list[Any]:
        return [self._day, self._spent, self._today, self._yesterday]

    def load(self, saved: list[Any]) -> None:
        self._day, self._spent, self._today, self._yesterday = saved
