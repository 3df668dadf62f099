"""Each parser as a function of bytes, with inputs to start from.

A parser may raise `InputError`, or reject a message. Anything else that it raises is a fault.
"""

import struct
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

from kafka import TopicPartition
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from tsmon.errors import InputError
from tsmon.io import Fields, SeriesReader, Upload, read_table
from tsmon.patterns.inputs.formats import read_graphs, read_trees
from tsmon.patterns.inputs.loading import RecordLayout, load_baskets, load_sequences
from tsmon_streams.codecs import build_codec
from tsmon_streams.sources import kafka_records
from tsmon_streams.sources.csv_lines import CsvLines


class Parser(NamedTuple):
    parse: Callable[[bytes], object]
    seeds: list[str | bytes]


def _series(name, fields, data):
    reader = SeriesReader(Upload(name, data), fields)
    reader.read().by_column()
    return reader.fields, reader.inferred(), reader.quality()


def _file(name, seeds, **fields):
    return [
        Parser(partial(_series, name, Fields(**fields)), seeds),
        Parser(lambda data: read_table(Upload(name, data), Fields(**fields)), seeds),
    ]


def _decode(decoder, messages):
    """One bad message must fail alone, so here even an `InputError` is a fault."""
    try:
        decoded = decoder.decode(messages, [None, b"key"] * len(messages), [10**12] * len(messages))
    except InputError as error:
        raise AssertionError(f"all the messages were refused: {error}") from error
    assert len(decoded.batch) == len(decoded.messages)


def _followed(data):
    """Up to a blank line is what the file held at the start."""
    start, _, later = data.partition(b"\n\n")
    lines = CsvLines("data.csv", Fields())
    if lines.learn(start + b"\n") and (rest := list(filter(bytes.strip, later.split(b"\n")))):
        _decode(lines, rest)


def _messages(format, seeds, **fields):
    def parse(data):
        _decode(build_codec(format, Fields(**fields)), data.split(b"\0"))

    return Parser(parse, [*seeds, "\0".join(seeds[:3])])


def _kafka_records(data):
    """A count of records, and their bytes."""
    count = struct.unpack("b", data[:1] or b"\0")[0]
    batch = SimpleNamespace(value=kafka_records._Chunk(data[1:], count, 5, 10**12, True))
    codec = build_codec(fields=Fields(key="@key", time="@time"))
    with suppress(CorruptRecordError):
        kafka_records.decode_batches(codec, TopicPartition("t", 0), [batch], range(6, 99))


def _record_batch():
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1000)
    for offset, (key, value) in enumerate([(b"a", b"1"), (None, None), (b"b", b'{"value":2}')]):
        builder.append(offset, 1000 + offset, key, value, [("header", b"x")])
    return b"\3" + bytes(builder.build()[DefaultRecordBatch.HEADER_STRUCT.size :])


def _loaded(load, name, data):
    return load(Upload(name, data), RecordLayout(), Fields())


_CSV = [
    "series,timestamp,value\na,2026-03-12T18:00:00Z,1.5\nb,2026-03-12T18:01:00+01:00,NaN\n",
    "sep=;\nDatum;Zeit;Temp °C\n25.10.2026;02:30;1.021,4\n25.10.2026;02:30:05,5;-\n",
    'Report\n\ntime\t"a ""b"""\tcost\n1773338400\t900 ms\t$1,200\n1773338460\t1.2 s\t(3)\n',
    "date,time,zone,on\n12 Mar 2026,6:00 PM,CET,true\n3/13/26,18:00:01,Europe/Berlin,OFF\n",
    "year month day hour v\n2026 3 12 18 5%\n2026 3 12 24 1e3\n",
    "#group,false,true\n,result,table,_time,_value,_field\n,,0,2026-03-12T18:00:00Z,1,t\n",
    "host|id|t|load\n|||kW\nx|7|46093.75|1\ny|8|46093.76|2\n",
    "month,v\n2026-01,1\n2026-W02,2\n2026Q3,3\n20260312,4\n",
    "t,v\n00:00:01,1\n00:00:02.5,2\n".encode("utf-16"),
    "1,2\n3,4\n",
]
_FOLLOWED = [text + "\n" + text.partition("\n")[2] for text in _CSV if isinstance(text, str)]
_JSON = [
    '{"series":"a","timestamp":1773338400,"value":1.5,"event_id":"e1"}',
    '{"host":"a","date":"12.03.2026","time":"18:00","tz":"CET","cpu":{"load":"5%","on":true}}',
    '[{"id":7,"ts":"2026-03-12T18:00:00Z","value":NaN,"shop":"x"},{"ts":1.7e12,"v":[1,2]}]',
    '{"name":"cpu","tags":{"host":"a"},"fields":{"idle":1,"up":true},"timestamp":1773338400}',
    '{"data":{"result":[{"metric":{"__name__":"up","job":"a"},"values":[[1773338400,"1"]]}]}}',
    '{"columns":["time","v"],"index":[0],"data":[[1773338400,2]]}',
    '{"a":{"1773338400000":1,"1773338460000":2},"b":{"1773338400000":null}}',
    '{"site":"x","hourly":{"time":["2026-03-12T18:00"],"temp":[1]}}',
    '{"schema":{},"payload":{"time":1773338400,"rows":[[1773338400,1]]}}',
    '{"t":1773338400,"v":1}\n{"t":1773338401,"v":"\\u00b0"}\n',
    "21.5",
]
_LINES = [
    'boiler,site=a\\ b temp=21.5,starts=3i,on=t,note="a \\" b" 1773338400000000000\n',
    "# comment\ncpu value=1\ncpu,host=a value=2u 1773338400\n",
]
_ARFF = [
    "@relation r\n@attribute t date 'dd/MM/yy HH:mm'\n@attribute 'a b' numeric % remark\n"
    "@attribute c {x,\n'y z'}\n@attribute s string\n@data\n'12/03/26 18:00',1.5,x,'p\\n'\n"
    "{1 2, 2 'y z'}, {3}\n?,?,?,?\n",
    "@attribute t date\n@attribute v real\n@data\n2026-03-12T18:00:00,1\n",
]
_BASKETS = [
    'milk,"rye, sliced"\nmilk\n',
    "# remark\n1 2 -1 3 -1 -2\n4 -1 -2\n",
    "order;item;time\n1;a;2026-03-12\n1;b;2026-03-13\n2;a;2026-03-14\n3;c;\n",
    "age,city,member\n31,Oslo,true\n45.5,Rome,false\n,Oslo,true\n",
]

TARGETS = {
    "delimited": [
        *_file("data.csv", _CSV),
        *_file("data.txt", _CSV, zone="Europe/Berlin", date_order="dmy"),
        Parser(_followed, _FOLLOWED),
    ],
    "messages": [
        _messages("json", _JSON),
        _messages("json", _JSON, time="@time", zone="Europe/Berlin", watch=("*",)),
        _messages("json", _JSON, key="series", values=("value",), tags=("shop",), event_id="id"),
        _messages("json", _JSON, amount="", zone="Europe/Berlin"),
        _messages("telegraf", _JSON),
        _messages("line", _LINES),
        Parser(_kafka_records, [_record_batch()]),
    ],
    "records": [*_file("data.json", _JSON), *_file("data.lp", _LINES), *_file("data.arff", _ARFF)],
    "patterns": [
        Parser(partial(_loaded, load_baskets, "data.csv"), _BASKETS),
        Parser(partial(_loaded, load_sequences, "data.txt"), _BASKETS),
        Parser(
            lambda data: read_graphs(Upload("a", data)), ["t # 0\nv 0 C\nv 1 O\ne 0 1 2\nt # -1"]
        ),
        Parser(lambda data: read_trees(Upload("a", data)), ["a(b c(d))\n# remark\ne\n"]),
    ],
}


def run(target, data):
    """The first byte chooses among the target's parsers."""
    parsers = TARGETS[target]
    if data:
        with suppress(InputError):
            parsers[data[0] % len(parsers)].parse(data[1:])


def seeds(target):
    return [
        bytes([place]) + (seed.encode() if isinstance(seed, str) else seed)
        for place, parser in enumerate(TARGETS[target])
        for seed in parser.seeds
    ]
