"""One score a reading, from the tests' parts and the combiner's log odds."""

import math

from tsmon.arrays import Floats
from tsmon.compiled import inlined, kernel
from tsmon.detect.scoring.evidence import Evidence

ODDS_A_FOLD = 4.0  # the log odds that multiply a score below the threshold by e
_UNCONFIRMED = 0.55  # the most that a part counts for while the combiner holds it ordinary


@kernel(allocates=False)
def combine(values: Floats, evidence: Evidence, odds: Floats, scores: Floats) -> None:
    """`odds` is NaN where the gate was not passed.

    A test that the combiner does not know, such as a plug-in's, alerts by its own part.
    """
    for i in range(len(odds)):
        combined, alone = evidence.combined[i], evidence.alone[i]
        if odds[i] >= 0:  # trees level off, so past the threshold the largest part gives the size
            combined = max(1 + odds[i] / ODDS_A_FOLD / 2, combined)
        elif combined >= 0:
            combined = _UNCONFIRMED * min(combined, 1.0)
            if odds[i] < 0:
                combined = max(combined, math.exp(odds[i] / ODDS_A_FOLD))
        scores[i] = _greater(combined, alone)
        # Where the combiner is surer than one part, a reading near the range's edge lies past it.
        widths = evidence.above if values[i] > evidence.expected[i] else evidence.below
        deviation = abs(values[i] - evidence.expected[i])
        if odds[i] >= 0 and deviation > widths[i] / 2:
            widths[i] = min(widths[i], deviation / scores[i])


@inlined
def _greater(a: float, b: float) -> float:
    """The greater, or the one that is not NaN."""
    return b if b > a or math.isnan(a) else a
