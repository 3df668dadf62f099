from tsmon.io import Fields
from tsmon_streams.sources.csv_lines import CsvLines


def test_a_date_whose_order_cannot_be_told_costs_only_its_line():
    lines = CsvLines("a.csv", Fields())
    assert lines.learn(b"time,value\n2026-03-12 18:00,1\n")
    decoded = lines.decode([b"2026-03-12 18:01,2", b"03/04/26 18:02,3", b"2026-03-12 18:03,4"])
    assert decoded.batch.values.ravel().tolist() == [2, 4]
    assert [(at, "order of day" in why) for at, why in decoded.rejected] == [(1, True)]


def test_a_carriage_return_within_an_early_line_does_not_hide_the_separator():
    lines = CsvLines("a.csv", Fields())
    assert lines.learn(b"time|value\nbad\rline\n" + b"2026-03-12 18:00|1\n" * 9)
    assert lines.decode([b"2026-03-12 18:01|2"]).batch.values.tolist() == [[2]]
