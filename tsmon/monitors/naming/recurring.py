"""Unnamed alerts, clustered into the shapes that recur."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from tsmon.alerts.alert import Alert, nanoseconds
from tsmon.arrays import Floats
from tsmon.engine.rows import groups_of
from tsmon.monitors.naming.signature import ALIKE, distances, signature_of


class Recurring(NamedTuple):
    alerts: list[Alert]  # the most typical first
    centre: Floats
    curves: list[Floats]


def recurring_shapes(alerts: Iterable[Alert], least: int = 2) -> list[Recurring]:
    """The clusters of at least `least` ended, unnamed alerts, largest first."""
    unnamed = (alert for alert in alerts if alert.shape is None and alert.end is not None)
    signed = [(alert, found.curve) for alert in unnamed if (found := signature_of(alert))]
    if len(signed) < 2:
        return []
    curves = [curve for _, curve in signed]
    gaps = distances(curves, curves)
    labels = fcluster(linkage(squareform(gaps, checks=False), "average"), ALIKE, "distance")
    shapes = []
    for _, rows in groups_of(labels):
        if len(rows) >= least:
            rows = rows[np.argsort(gaps[np.ix_(rows, rows)].sum(axis=1), kind="stable")]
            own = [curves[row] for row in rows]
            shapes.append(Recurring([signed[row][0] for row in rows], np.mean(own, axis=0), own))
    # A tie goes to the older, since the clusters' own order changes with every new alert.
    shapes.sort(key=lambda shape: min(nanoseconds(alert.raised) for alert in shape.alerts))
    return sorted(shapes, key=lambda shape: -len(shape.alerts))
