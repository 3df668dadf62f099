"""The time-series core beside aeon, dtaidistance, STUMPY, SCAMP and tslearn.

Results are checked against the peer's before their times are shown.
"""

from benchmarks.bench_series import accuracy, peers, scaling


def figures(data):
    yield from peers.figures()
    yield from scaling.figures()
    yield from accuracy.figures(data / "ucr_classification")
