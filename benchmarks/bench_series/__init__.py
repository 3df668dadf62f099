"""The time-series core beside aeon, dtaidistance, STUMPY, SCAMP, tslearn and scikit-learn.

Results are checked against the peer's before their times are shown.
"""

from benchmarks.bench_series import accuracy, neighbours, peers, scaling


def figures(data):
    yield from accuracy.figures(data / "ucr_classification")
    yield from peers.figures()
    yield from neighbours.figures(data / "ucr_classification")
    yield from scaling.figures()
