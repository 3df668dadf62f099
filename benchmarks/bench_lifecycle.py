"""On real series: how brief critical alerts are, and how soon an alert's end is listed."""

import numpy as np

import tsmon
from benchmarks.timing import Figure
from training.sources import read_corpus
from tsmon.alerts.alert import nanoseconds
from tsmon.batch import DAY, MINUTE


def alerts_of(times, values, **settings):
    """Each alert as it last stood, by its id."""
    monitor = tsmon.Monitor({"silent": False, **settings})
    monitor.process("s", times, values)
    return {alert.id: alert for alert in monitor.latest.alerts}


def figures(data):
    yield from on_servers(data)
    yield from early_warnings(data)


def on_servers(data):
    alerts = []
    for path in sorted(data.glob("smd/series/*")):
        table = tsmon.io.read_table(path)
        for column in table.select_dtypes("number"):
            alerts += alerts_of(table["timestamp"], table[column]).values()
    critical = [alert for alert in alerts if alert.severity == "critical"]
    lengths = [nanoseconds(a.end) - nanoseconds(a.start) for a in critical if a.end is not None]
    brief = sum(length <= 2 * MINUTE for length in lengths)
    yield Figure("SMD: critical alerts over within two minutes", f"{brief} of {len(critical)}")
    resolved = [alert for alert in alerts if alert.state == "resolved"]
    waits = [(alert.changed - nanoseconds(alert.end)) / MINUTE for alert in resolved]
    half, most = np.percentile(waits, [50, 99])
    job = "SMD: readings from recovery until the end is listed"
    yield Figure(job, f"{half:.0f} for half the alerts, and {most:.0f} for 99%")


def early_warnings(data):
    """What waiting for a drift costs the alerts that lead to none."""
    delays, merged = [], 0
    for folder in ("nab", "kpi", "kpi_later", "wsd"):
        for series in read_corpus(data / folder, folder):
            readings = series.times.astype("datetime64[ns]"), series.values
            waiting, plain = alerts_of(*readings), alerts_of(*readings, drift=False)
            merged += len(plain.keys() - waiting.keys())
            delays += [waiting[id_].changed - plain[id_].changed for id_ in plain.keys() & waiting]
    late = f"{np.count_nonzero(np.greater(delays, 0))} of {len(delays) + merged:,}"
    job = "NAB, KPI and WSD: alerts whose end waited for a drift"
    yield Figure(job, f"{late}, for up to {max(delays) / DAY:.1f} days")
    yield Figure("NAB, KPI and WSD: alerts that an earlier one stood for", f"{merged}")
