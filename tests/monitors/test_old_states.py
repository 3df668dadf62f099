import pytest

from tests.monitors.old_states import SETTINGS, carry_on, monitor, read

pytestmark = pytest.mark.parametrize("kind", SETTINGS)


def test_a_state_of_the_first_version_carries_on_as_it_did_there(kind):
    case = read()[kind]
    found = carry_on(kind, case["saved"])
    assert found == case["then"] != carry_on(kind, {})
    assert case["open"] or kind == "transactions"  # whose alerts end at once
    assert all(found["alerts"][alert_id][-1] for alert_id in case["open"])


def test_it_loses_nothing_by_being_saved_again(kind):
    case, processor = read()[kind], monitor(kind)
    processor.restore(case["saved"])
    assert carry_on(kind, dict(processor.snapshot())) == case["then"]
