"""Rows that overlapping exports hold twice."""

import numpy as np

from tsmon.arrays import Bools
from tsmon.batch import Batch


def find_copies(batch: Batch) -> Bools:
    """The rows, of a batch in time order, that repeat another's id, series, time and values.

    This is for ids that were only inferred. They may start again in each file, or name an order
    of several lines, so the id alone proves nothing.
    """
    copies = np.zeros(len(batch), bool)
    tied = np.flatnonzero(batch.times[1:] == batch.times[:-1])
    if batch.event_ids is None or not len(tied):
        return copies
    import pandas as pd

    rows = np.union1d(tied, tied + 1)
    part = batch.take(rows)
    table = pd.DataFrame(part.values).assign(code=part.codes, time=part.times, id=part.event_ids)
    copies[rows] = table.duplicated() & table["id"].notna()
    return copies
