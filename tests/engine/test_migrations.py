import tsmon
from tests.engine.old_health import SAVED, SETTINGS, feed, read
from tests.engine.playing import DAY, HOUR, MONDAY, clock


def restored():
    monitor = tsmon.Monitor(SETTINGS)
    monitor.restore(read())
    return monitor


def test_counts_and_last_times_are_kept():
    fresh = tsmon.Monitor(SETTINGS)
    feed(fresh, 0, SAVED)
    old, new = restored().status(), fresh.status()
    assert sorted(zip(old.names, old.points, old.last_times, strict=True)) == sorted(
        zip(new.names, new.points, new.last_times, strict=True)
    )


def test_nights_that_were_learnt_stay_quiet():
    assert not feed(restored(), SAVED, 12 * DAY)


def test_a_stop_is_noticed_at_once():
    assert [alert.kind for alert in restored().tick(MONDAY + SAVED + HOUR)] == ["silent"] * 2


def test_a_freeze_is_noticed_with_no_new_warm_up():
    alerts = restored().process("pausing", clock(40, 300, MONDAY + SAVED), [19.0] * 40)
    assert [alert.kind for alert in alerts] == ["stuck"]
