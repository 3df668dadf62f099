"""The quick path for JSON Lines gives what parsing each line gives, or gives way to it."""

import json
import random

import pytest

from tests.io.reading import reader
from tsmon.errors import InputError
from tsmon.io import Fields
from tsmon.io.formats import records, text
from tsmon.io.formats.documents import Documents
from tsmon.io.formats.rows import unique_names
from tsmon.io.formats.uniform_lines import uniform_table


def flat(line):
    return next(Documents(Fields()).records(json.loads(line)))


def parse(line):
    return list(records._line_records(1, line, Documents(Fields())))


def table(lines):
    try:
        return uniform_table("\n".join(lines).encode(), parse)
    except InputError:
        return None


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": "), (" , ", " : ")])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_uniform_lines_read_as_they_parse(separators, end):
    rows = [
        {"name": ["Süd", "", "a, {b}: 1", "null"][n % 4], "n": 2**60 - n, "none": None,
         "in": {"x": [1, -2.5e-9, None][n % 3], "ok": [True, None, False][n % 3]}}
        for n in range(50)
    ]  # fmt: skip
    lines = [json.dumps(row, separators=separators, ensure_ascii=False) for row in rows]
    found = uniform_table((end.join(lines) + end).encode(), parse)
    assert found.to_pylist() == list(map(flat, lines))


@pytest.mark.parametrize(
    "line",
    ['{"a":7,"b":1}', '{"a":"x","b":1,"b":2}', '{"a":null,"b":1}', "{}", "7", '{"a":"x"}{"b":1}',
     '{"a":"x\\"","b":1}', '{"a":"x","b":"1"}', '{"a":"x","b":[1]}', '{"a":"x","b":true}',
     '{"a":"x","b":}', '{"a":"x","b":0x1}', '{"a":"x","b":1', '{"a":"x', ""],
)  # fmt: skip
def test_any_other_line_gives_way(line):
    usual = '{"a":"x","b":1}'
    assert table([usual, usual]).num_rows == 2
    assert table([usual, line, usual]) is None
    assert not line or table([usual, line]) is None


@pytest.mark.parametrize("seed", range(20))
def test_lines_of_a_few_shapes_read_as_they_parse(seed):
    draw = random.Random(seed)
    cells = {"": [0, 1], "t": ["", "a}", "null"], "x": [1, 2.5, None], "ok": [True, False, None],
             "in": [{"n": 3}, {"n": None}]}  # fmt: skip
    shapes = [draw.sample(list(cells), draw.randint(1, 5)) for _ in range(draw.randint(2, 16))]
    rows = [{name: draw.choice(cells[name]) for name in draw.choice(shapes)} for _ in range(200)]
    lines = [json.dumps(row, separators=(",", ":")) for row in rows]
    names = list(dict.fromkeys(name for line in lines for name in flat(line)))
    expected = [[flat(line).get(name) for name in names] for line in lines]
    found = table(lines)
    assert found.column_names == unique_names(names)
    assert [list(row.values()) for row in found.to_pylist()] == expected


def test_many_shapes_give_way():
    assert table([f'{{"x{n}":1}}' for n in range(17)]) is None


def test_a_large_file_takes_the_quick_path_and_still_names_a_faulty_line(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 4096)
    lines = [f'{{"ts":{1773338400 + n},"x":{n}.5}}\n' for n in range(2000)]
    with pytest.raises(InputError, match="line 1501: not valid JSON"):
        reader("".join([*lines[:1500], '{"ts":1,"x":}\n', *lines[1500:]]))
    monkeypatch.delattr(records, "_plain_table")
    assert reader("".join(lines)).read().values[:, 0].tolist() == [n + 0.5 for n in range(2000)]
