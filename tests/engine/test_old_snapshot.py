import tsmon
from tests.engine.old_snapshot import LENGTH, NAMES, SAVED, SETTINGS, feed, read
from tests.engine.playing import rows
from tsmon.engine.snapshots import unpack


def test_a_snapshot_of_the_first_version_opens_whole():
    saved, monitor = read(), tsmon.Monitor(SETTINGS)
    monitor.restore(saved)
    for name in NAMES:
        old, new = (unpack(state[f"series/{name}"]) for state in (saved, monitor.snapshot()))
        del old["clock"], old["repeats"]  # these are converted
        assert {part: new.get(part) for part in old} == old


def test_it_ends_the_open_alerts_and_needs_no_new_warm_up():
    monitor = tsmon.Monitor(SETTINGS)
    monitor.restore(read())
    assert not monitor.status().learning.any()
    assert rows(feed(monitor, SAVED, LENGTH), 900) == [2300] * 3
    ended = [alert for alert in monitor.latest.alerts if alert.end is not None]
    assert rows(ended, 900)[:3] == [2000] * 3
