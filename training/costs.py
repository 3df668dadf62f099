"""What a miss and a false alert cost the fit, by source."""

import numpy as np

# Few incidents stand for NAB's and the archive's many kinds of series, so each counts for more.
PUBLIC = {"nab": (60, 1.5), "kpi": (5, 2.5), "wsd": (4, 2.5), "ucr": (30, 1.5), "graft": (3, 0.7)}
# A false alert on a clean series is surely false. After a fault it may only be an echo.
FAULTY, CLEAN = (3.5, 4), (0, 30)
_ALONE = 3  # times both costs, where no other kind of fault can have blurred the labels


def bag_costs(candidates, examples):
    prices = np.array(
        [PUBLIC.get(e.source, FAULTY if e.faults else CLEAN) for e in examples], float
    )
    prices[[len(set(example.faults)) == 1 for example in examples]] *= _ALONE
    miss, false = prices[candidates.example].T
    return np.where(candidates.true, miss, false)
