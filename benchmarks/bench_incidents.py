"""Incidents on labelled servers: with each server left out of the choice, and as shipped."""

import numpy as np

from benchmarks.timing import Figure
from training import incidents
from tsmon.incidents.stirring import Choices


def figures(data):
    servers = list(incidents.read_servers(data))
    corpora = np.array([server.corpus for server in servers])
    _, left_out = incidents.search(servers)
    shipped = np.array([server.counts(Choices()) for server in servers])
    for how, counts in (("each left out", left_out), ("as shipped", shipped)):
        for corpus in incidents.CORPORA:
            f1, named = incidents.figures(own := counts[corpora == corpus])
            caught, labelled, notified, *_ = own.sum(axis=0)
            yield Figure(
                f"{corpus.upper()}, {len(own)} servers, {how}",
                f"F1 {f1:.2f} ({caught:.0f} of {labelled:.0f} caught, by {notified:.0f} incidents "
                f"that notify); the label names {named:.0%} of the leading series",
            )
