"""Small files that would take far more memory or time than their size suggests."""

import gzip
import json

import pytest

from tests.io.reading import read, reader
from tsmon.errors import InputError
from tsmon.io import Fields, Upload, limits, read_table
from tsmon.io.formats import large_json, records
from tsmon.patterns.inputs.formats import read_baskets
from tsmon.patterns.inputs.loading import RecordLayout, load_baskets


def listed(pattern, count, between=","):
    return between.join(pattern.replace("#", str(number)) for number in range(count))


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "SPARSE_CELLS", 100_000)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100 * 2**20)


NARROW = '{"a":1}\n' * 200
JUNK = {
    "empty records": ("json", "[" + "{}," * 2_000_000 + "{}]", "records in a row are empty"),
    "empty lines": ("jsonl", "{}\n" * 40_000, "records in a row are empty"),
    "wrapped": ("json", '{"a":[' + "{}," * 2_000_000 + "{}]}", "of memory"),
    "empty lists": ("json", "[" + "[]," * 2_000_000 + "[]]", "of memory"),
    "a field a record": ("json", "[" + listed('{"k#":1}', 5000) + "]", "one in 1,000"),
    "a field a line": ("jsonl", NARROW + listed('{"k#":1}', 5000, "\n"), "one in 1,000"),
    "a row a column": ("json", "{" + listed('"k#":{"#":1}', 5000) + "}", "one in 1,000"),
    "outer fields": ("json", "{" + listed('"k#":"x"', 5000) + ',"r":[{},{}]}', "rows share"),
    "long path": ("json", '{"' + "x" * 9999 + '":{"a":1}}', "field's name is over"),
    "tags": ("lp", "m," + listed("t#=x", 5000) + " a=1,b=2 1", "rows share"),
    "labels": ("json", '{"metric":{' + listed('"k#":"x"', 5000) + '},"value":[1,1]}', "rows share"),
    "short rows": (
        "csv",
        listed("c#", 500) + f"\n{listed('#.5', 500)}" * 300 + "\n1" * 9999,
        "one in 20",
    ),
    "headers": ("csv", "a,b,c\n" + "1,2,3\n" * 400 + "a,b,d\na,b,c\n" * 999, "header has changed"),
    "sparse rows": (
        "arff",
        listed("@attribute a# real\n", 2000, "") + "@data\n" + "{}\n" * 999,
        "one in",
    ),
    "open labels": ("arff", "@attribute a {\n" + ("a," * 999 + "\n") * 2100, "2,000,000 labels"),
}


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("case", JUNK)
def test_junk_is_refused_with_the_cause(case):
    suffix, text, cause = JUNK[case]
    for load in (
        lambda: read(text, f"a.{suffix}"),
        lambda: read_table(Upload(f"a.{suffix}", text.encode())),
    ):
        with pytest.raises(InputError, match=cause):
            load()


@pytest.mark.usefixtures("small_limits")
def test_files_of_patterns_are_bounded_too():
    with pytest.raises(InputError, match="of memory"):
        read_baskets(Upload("a", b"\n" * 2**20))
    with pytest.raises(InputError, match="of memory"):
        load_baskets(
            Upload("a.json.gz", gzip.compress(bytes(60 * 2**20), 1)), RecordLayout(), Fields()
        )


@pytest.mark.parametrize("text", [b"{}", b"{}\n{}\n"])
def test_records_with_no_fields_are_no_table(text):
    with pytest.raises(InputError, match="no columns"):
        read_table(Upload("a.json", text))


def test_remarks_alone_are_no_baskets():
    with pytest.raises(InputError, match="only remarks"):
        load_baskets(Upload("a.txt", b"# a remark\n"), RecordLayout("lines"), Fields())


def test_a_long_text_beside_the_rows_is_not_copied_into_each():
    document = {"picture": "x" * 99_999, "site": "a", "rows": [{"v": 1}, {"v": 2}]}
    assert list(read_table(Upload("a.json", json.dumps(document).encode()))) == ["site", "v"]


def test_a_repeated_header_does_not_cut_the_rows_into_batches():
    assert [len(batch) for batch in reader("a,b\n" + "1,2\n" * 400 + "a,b\n3,4\n" * 99)] == [499]


def test_memory_that_runs_out_is_named_with_the_file(monkeypatch):
    monkeypatch.setattr(records, "parse_json", lambda _: bytes(2**62))
    with pytest.raises(InputError, match=r"a\.json does not fit in memory"):
        read("[1]", "a.json")


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 0)
    monkeypatch.setattr(large_json, "_PIECE_BYTES", 50)


ROWS = [{"v": n, "note": '\\"},{"]['[: n % 9], "in": {"a": {"b": n}, "c": 1}} for n in range(60)]


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("lists", [[ROWS], [ROWS[:20], ROWS[20:]]])
def test_a_long_list_reads_the_same_in_pieces(lists):
    text = "\n".join(json.dumps(each, indent=1) for each in lists)
    table = read_table(Upload("a.json", text.encode()))
    assert table["v"].tolist() == table["in.a.b"].tolist() == list(range(60))
    assert table["note"].fillna("").tolist() == [row["note"] for row in ROWS]
    assert len(list(large_json.pieces(bytearray(json.dumps(ROWS).encode())))) > 30


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("indent", [None, 1])
def test_a_fault_in_a_later_piece_has_its_place_in_the_whole(indent):
    text = json.dumps(ROWS, indent=indent).replace('"v": 55', '"v": ?')
    with pytest.raises(json.JSONDecodeError) as wanted:
        json.loads(text)
    line = f"line {wanted.value.lineno}, " if indent else ""
    with pytest.raises(InputError, match=rf"\({line}column {wanted.value.colno}\)"):
        read(text, "a.json")
