"""The fuzzer is no part of the test run, so this keeps its targets in step with the parsers."""

from contextlib import suppress

import pytest

from tests.fuzz.targets import TARGETS
from tsmon.errors import InputError


@pytest.mark.parametrize("target", TARGETS)
def test_each_parser_takes_one_of_its_seeds_and_fails_on_none(target):
    for parser in TARGETS[target]:
        taken = 0
        for seed in parser.seeds:
            with suppress(InputError):
                parser.parse(seed.encode() if isinstance(seed, str) else seed)
                taken += 1
        assert taken
