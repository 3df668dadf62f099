"""Junk costs a bounded amount of work, and only its own message."""

from unittest import mock

import pytest

from tsmon.io import limits
from tsmon.io.fields import Fields
from tsmon_streams.codecs import build_codec

GOOD = {"json": b'{"series": "a", "timestamp": 1, "value": 2}', "line": b"a value=2 1"}


@pytest.mark.parametrize(
    ("format", "junk", "reason"),
    [
        ("json", b"[" + b"{}," * 2_000_000 + b"{}]", "over the limit of 1,000,000"),
        ("json", b"[" + b"{}," * 100_000 + b"{}]", "not read past its first 1,001 faults"),
        ("json", b"[" + b"7," * 100_000 + b"7]", "not read past its first 1,001 faults"),
        ("json", b"{\n" * 100_000, "not read past its first 1,001 faults"),
        ("line", b"7\n" * 2_000_000, "over the limit of 1,000,000"),
        ("line", b"7\n" * 100_000, "not read past its first 1,001 faults"),
    ],
    ids=range(6),
)
def test_a_message_of_junk_is_given_up_on(format, junk, reason):
    decoded = build_codec(format).decode([GOOD[format], junk, GOOD[format]])
    assert decoded.messages.tolist() == [0, 2]
    assert reason in dict(decoded.rejected)[1]


def test_a_message_of_too_many_readings_is_refused_whole():
    codec = build_codec("json", Fields(time="@time"))
    with mock.patch.object(limits, "MESSAGE_RECORDS", 5):
        decoded = codec.decode([b"[1,2,3,4,5]", b"[1,2,3,4,5,6]"], times=[1, 1])
    assert (len(decoded.batch), [at for at, _ in decoded.rejected]) == (5, [1])
