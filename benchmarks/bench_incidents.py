"""Incidents on labelled servers, as shipped. training/incidents.py leaves each server out."""

import numpy as np

from benchmarks.timing import Figure
from training import incidents
from tsmon.incidents.stirring import Choices


def figures(data):
    counts = {corpus: [] for corpus in incidents.CORPORA}
    for server in incidents.read_servers(data):
        counts[server.corpus].append(server.counts(Choices()))
    for corpus, own in counts.items():
        f1, named = incidents.figures(np.array(own))
        caught, labelled, notified, *_ = np.sum(own, axis=0)
        title = f"{corpus.upper()}, {len(own)} servers"
        yield Figure(f"{title}: F1", f"{f1:.2f}")
        yield Figure(f"{title}: labelled incidents caught", f"{caught:.0f} of {labelled:.0f}")
        yield Figure(f"{title}: incidents that notify", f"{notified:.0f}")
        yield Figure(f"{title}: leading series that the label names", f"{named:.0%}")
