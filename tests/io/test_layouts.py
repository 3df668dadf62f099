"""Layouts of two sensors' readings, and the roles that are inferred for their columns."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.io.reading import points, read, reader
from tsmon.errors import InputError
from tsmon.io import SeriesReader

TIMES = pd.date_range("2026-03-12 22:00", periods=12, freq="30min")
ISO = [time.isoformat() for time in TIMES]
TEMP = [21.41, 20.98, 22.04, -2.25, 22.59, 22.85, 22.5, 22.92, 22.65, 23.22, 22.24, 21.69]
LEVEL = [1208.5 + (row * 7) % 11 for row in range(12)]
WIDE = {"temp": list(zip(ISO, TEMP, strict=True)), "level": list(zip(ISO, LEVEL, strict=True))}


def lines(pattern):
    rows = enumerate(zip(TIMES, TEMP, LEVEL, strict=True))
    return "".join(
        pattern.format(i=i, t=t, a=a, b=b, e=int(t.timestamp())) + "\n" for i, (t, a, b) in rows
    )


BODY = lines("{t},{a},{b}")
CLEAN = f"time,temp,level\n{BODY}"
GERMAN = lines("{t:%d/%m/%Y %H:%M};{a};{b:,}").translate(str.maketrans(".,", ",."))
HALVES = BODY.splitlines(keepends=True)

TEXTS = {
    "no last line end": CLEAN.strip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n , ,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "time      temp  level\n" + lines("  {t:%FT%T} {a:8} {b:9} "),
    "aligned date and time": "date time temp level\n" + lines("{t} {a} {b}"),
    "quotes": '"time", "temp" , "level"\n' + lines('"{t}", "{a}" , "{b}"'),
    "single quotes": "'time','temp','level'\n" + lines("'{t}','{a}','{b}'"),
    "title": f"Boiler, south side\n\n{CLEAN}",
    "notes": f"Serial,1234,\nStart,2026-03-12,\nInterval,30,min\n{CLEAN}",
    "long preamble": "".join(f"Setting {n}: {n}\n" for n in range(80)) + CLEAN,
    "comments": f"# made by a logger\n# time,temp,level\n{BODY}# the end\n",
    "units row": f"time,temp,level\n,°C,mm\n{BODY}",
    "group row": f",Boiler,Tank\n{CLEAN}",
    "footer": f"{CLEAN}\nAverage,20.3,1210\nExported by Logger 2.1\n",
    "joined files": "time,temp,level\n".join(["", "".join(HALVES[:5]), "".join(HALVES[5:])]),
    "rows end in a separator": "time,temp,level\n" + lines("{t},{a},{b},"),
    "header ends in a separator": f"time,temp,level,\n{BODY}",
    "margin": ",time,temp,level\n" + lines(",{t},{a},{b}"),
    "pandas index": ",time,temp,level\n" + lines("{i},{t},{a},{b}"),
    "unnamed time": f",temp,level\n{BODY}",
    "bookkeeping": "Scan,time,temp,level,is_anomaly,quality,id\n"
    + lines("{i},{t},{a},{b},0,192,9{i}7"),
    "status": "time,temp,level,status\n" + lines("{t},{a},{b},OK"),
    "decimal commas": f"time;temp;level\n{GERMAN}",
    "quoted thousands": "time,temp,level\n" + lines('{t},{a},"{b:,}"'),
    "units in cells": "time,temp,level\n" + lines("{t},{a}°C,${b}"),
    "minus sign": CLEAN.replace(",-", ",−"),
    "other digits": CLEAN.translate(str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩")),
    "start and end": "end,start,temp,level\n" + lines("{t:%F} 23:59:{i:02},{t},{a},{b}"),
    "date beside a stamp": "date,when,temp,level\n" + lines("{t:%F},{t},{a},{b}"),
    "time before date": "Time,Date,temp,level\n" + lines("{t:%I:%M %p},{t:%m/%d/%Y},{a},{b}"),
    "calendar": "Year,Month,Day,Hour,Minute,temp,level\n" + lines("{t:%Y,%m,%d,%H,%M},{a},{b}"),
    "compact date and time": "date,time,temp,level\n" + lines("{t:%Y%m%d,%H%M%S},{a},{b}"),
    "epoch under another name": "created_at,temp,level\n" + lines("{e},{a},{b}"),
    "epoch under an unknown name": "ajankohta,temp,level\n" + lines("{e},{a},{b}"),
    "short calendar": "#YY MM DD hh mm temp level\n" + lines("{t:%Y %m %d %H %M} {a} {b}"),
    "compact stamp": "MESS_DATUM;temp;level\n" + lines("{t:%Y%m%d%H%M};{a};{b}"),
    "spans": "period,temp,level\n" + lines("{t:%d.%m.%Y %H:%M} - {t:%d.%m.%Y %H}:59,{a},{b}"),
    "elapsed time too": "time,Elapsed time (s),temp,level\n" + lines("{t},{i}0.5,{a},{b}"),
    "a row of types": "time,temp,level\n20d,14n,5s\n" + BODY,
    "a sparse serial": "time,temp,level,Serial No\n" + BODY.replace("\n", ",0123\n", 1),
    "long by label": "time,label,value\n" + lines("{t},temp,{a}\n{t},level,{b}"),
    "long": "time,sensor,value,unit\n" + lines("{t},temp,{a},C\n{t},level,{b},mm"),
    "long with unknown names": "何时,何处,value\n" + lines("{t},temp,{a}\n{t},level,{b}"),
    "long and grouped": "a,b,value\n" + lines("temp,{t},{a}") + lines("level,{t},{b}"),
    "JSON Lines": lines('{{"ts": "{t}", "temp": {a}, "level": "{b}"}}'),
    "printed documents": lines('{{\n "ts": {e},\n "temp": {a}, "level": {b}\n}}'),
}
FRAME = pd.DataFrame({"time": ISO, "temp": TEMP, "level": LEVEL})
INDEXED = FRAME.set_index(TIMES).drop(columns="time")
TEXTS |= {
    f"pandas {orient}": INDEXED.to_json(orient=orient, date_format="iso")
    for orient in ("columns", "index", "split", "table")
}  # fmt: skip
DOCUMENTS = {
    "records": FRAME.to_dict("records"),
    "wrapped": {"count": 12, "links": [{"a": "b"}], "data": {"items": FRAME.to_dict("records")}},
    "columns": FRAME.to_dict("list"),
    "grid": [list(FRAME), *FRAME.to_numpy().tolist()],
    "named grid": {"results": [{"columns": list(FRAME), "values": FRAME.to_numpy().tolist()}]},
    "a list a series": {n: [{"ts": t, "value": v} for t, v in rows] for n, rows in WIDE.items()},
    "pairs": [{"target": n, "datapoints": [[v, t] for t, v in rows]} for n, rows in WIDE.items()],
    "nested maps": [{"metric": name, "dps": dict(rows)} for name, rows in WIDE.items()],
    "a map a series": {name: dict(rows) for name, rows in WIDE.items()},
}
TEXTS |= {name: json.dumps(document, indent=1) for name, document in DOCUMENTS.items()}


@pytest.mark.parametrize("layout", TEXTS)
def test_each_layout_gives_the_same_readings(layout):
    assert read(TEXTS[layout], "export") == WIDE


@pytest.mark.parametrize(
    "pattern",
    ["%FT%TZ", "%FT%T.000+0000", "%F %T UTC", "%Y/%m/%d %H:%M", "%d.%m.%y %H:%M", "%d-%b-%y %T",
     "%m/%d/%y %I:%M:%S %p", '"%B %d, %Y at %I:%M %p"', '"%a, %d %b %Y %T GMT"', "%a %b %d %T %Y",
     "%Y%m%d%H%M", "%Y%m%dT%H%M%S", "%Y年%m月%d日 %H:%M", "%d. März %Y %H:%M", "%d/%b/%Y:%T +0000",
     "%Y-%m-%d_%H-%M-%S", '"%b %d, %Y @ %T.000"', "%Y年%m月%d日 %H时%M分"],
)  # fmt: skip
def test_each_spelling_of_a_time(pattern):
    assert read("time,temp,level\n" + lines("{t:" + pattern + "},{a},{b}")) == WIDE


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Süd °C", "utf-8-sig"), ("Süd °C", "cp1252"), ("Süd", "utf-16"), ("Süd", "utf-16-be"),
     ("Süd", "utf-32"), ("Температура котла", "cp1251"), ("ボイラーの温度", "cp932")],
)  # fmt: skip
def test_each_encoding(name, encoding):
    assert list(read(CLEAN.replace("temp", name).encode(encoding))) == [name, "level"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "data.csv: the file is empty"),
        ("time,temp\n", "no rows of data"),
        (CLEAN.replace("22.04", "22,04"), "line 4 has 4 cells, not 3"),
        (CLEAN.replace("22.04", '"22.04'), "line 4: a quotation mark is not closed"),
        ("time,temp\n" + lines('{t},"1,2{i:02}"'), "column 'temp'.*--decimal"),
        ("time,temp\n" + lines("W11-{i}-2026,{a}"), "column 'time'.*--time-format"),
        ("time,temp\n13/03/2026,1\n03/14/2026,2\n", "some dates have the day first"),
        ("time,temp\n" + lines("{t} CST,{a}"), "'CST'.*--zone"),
        ("time,temp\n" + lines("{t},Bad"), r"no column of numbers.*'temp' \(as in 'Bad'\)"),
        ("t1,a,t2,b\n" + lines("{t},{a},{t:%F} 01:01:{i:02},{b}"), "one pair at a time"),
        (FRAME.T.to_csv(header=False), "turn the table"),
        ("<html><body>Sign in</body></html>", "HTML"),
        (b"PK\3\4 cut short", "not a workbook"),
        (b"PAR1 cut short", "not a whole Parquet"),
        (b"\x1f\x8b\x08 cut short", "damaged or cut short"),
        ('{"a": 1}\n{"a": 2}\n{"a": \n', "line 3: not valid JSON"),
        ("[" * 50 + "]" * 50, "nested more deeply"),
        ("a," * 30_000 + "\n" + "1," * 30_000, "limit is 20,000"),
        ("a" * 9_000_000, "line 1 is over the limit"),
        ("time,series,value\n" + lines("{t}," + "k" * 1001 + ",{a}"), "limit of 1,000 characters"),
    ],
    ids=lambda part: str(part)[:30],
)
def test_what_cannot_be_read_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_too_many_series_are_refused(monkeypatch):
    monkeypatch.setattr("tsmon.io.limits.SERIES", 11)
    with pytest.raises(InputError, match="limit of 11 series"):
        read("time,series,value\n" + lines("{t},k{i},{a}"))


@pytest.mark.parametrize(
    ("header", "row", "key"),
    [
        ("host,metric", "{t},h,x,{a}\n{t},h,y,{b}", ("host", "metric")),
        ("sensor_id,sensor_name", "{t},1,x,{a}\n{t},2,y,{b}", ("sensor_id", "sensor_name")),
        ("sensor,site", "{t},x,north,{a}\n{t},x,south,{b}", ("sensor", "site")),
        ("shop,sku", "{t},1,5,{a}\n{t},1,6,{a}\n{t},2,5,{a}\n{t},2,6,{b}", ("shop", "sku")),
        ("room", "{t},x,{a}\n{t:%F %H:%M}:07,y,{b}", ("room",)),
        ("note", "{t},x,{a}\n{t},y,{b}", ()),
        ("signal", "{t},-6{i},{a}", ()),
    ],
)  # fmt: skip
def test_the_key(header, row, key):
    assert reader(f"time,{header},value\n{lines(row)}").fields.key == key


def test_payments_have_an_event_id_and_no_id_is_monitored():
    fields = reader(
        "TX_ID,at,CARD_ID,SHOP_ID,amount,FRAUD\n" + lines("7{i},{t},1,{i},{a},0")
    ).fields
    assert (fields.event_id, fields.key, fields.values) == ("TX_ID", ("CARD_ID",), ("amount",))


def test_readings_are_not_mistaken_for_bookkeeping():
    names = ("T", "response time", "price index", "anomaly score", "level", "count")
    content = f"time,{','.join(names)}\n" + lines("{t},{a},{a},{b},{a},{i},{i}")
    assert reader(content).fields.values == names


def test_with_no_time_rows_are_numbered():
    numbered = {"data": list(enumerate(TEMP))}
    assert read(lines("{a}")) == read("T\n" + lines("{a}").replace(".", ",")) == numbered
    assert read("Unnamed: 0,x,Label\n" + lines("{i},{a},0")) == numbered


def test_numbers_under_a_times_name():
    def times(name, *cells):
        body = "".join(f"{cell},1.5\n" for cell in cells)
        return reader(f"{name},x\n{body}").read().times.tolist()

    assert times("Time (ms)", 0, 20, 40) == [0, 20_000_000, 40_000_000]
    assert times("t", 0, 0.5, 1) == [0, 500_000_000, 1_000_000_000]
    assert times("Date", 46093.75, 46094) == [1773338400 * 10**9, 1773360000 * 10**9]


def test_years_and_months_as_numbers():
    assert read("Year,x\n1999,5\n2000,3\n")["x"][1] == ("2000-01-01T00:00:00", 3)
    assert read("Month,Year,x\n12,1999,5\n2,2000,3\n")["x"][1] == ("2000-02-01T00:00:00", 3)


def test_a_zone_in_each_row():
    found = read("time,tz_cd,x\n2026-11-01 01:30,EDT,1\n2026-11-01 01:30,EST,2\n")
    assert found == {"x": [("2026-11-01T05:30:00", 1), ("2026-11-01T06:30:00", 2)]}


def test_every_inference_can_be_overridden():
    content = "x;y\nwhen;id;n\n01/02/26 03h;7;1.234\n02/02/26 03h;7;2.345\n"
    found = read(
        content, "a.json", format="csv", separator=";", header_line=2, decimal=",", key=(),
        time="WHEN", time_format="%y/%m/%d %Hh", zone="+01:00", values=("id", "n"),
    )  # fmt: skip
    assert found["n"] == [("2001-02-26T02:00:00", 1234), ("2002-02-26T02:00:00", 2345)]
    assert list(found) == ["id", "n"]
    assert read(CLEAN, time=(), ignore=("level",)) == {"data": list(enumerate(TEMP))}
    with pytest.raises(InputError, match=r"no column 'tmp'\. Did you mean 'temp'"):
        read(CLEAN, values=("tmp",))
    with pytest.raises(InputError, match="'status' holds no numbers, but 'OK' × 12"):
        read(TEXTS["status"], values=("status",))


def test_nothing_is_passed_over_in_silence():
    content = "time,a,dead\n" + lines("{t},{a},Bad").replace("22.04", "Bad").replace("22.85", "")
    told = reader(f"{content}Total,5,\n2026-03-14 00:00:00,4\n")
    told.read()
    assert told.quality() == [
        "a: 2 missing ('Bad' × 1, '' × 1)",
        "no numbers, so not monitored: dead (as in 'Bad')",
        "rows left out for want of a time: 1 ('Total' × 1)",
        "rows with too few cells, whose last ones count as missing: 1",
    ]


def test_keys_that_look_alike_are_pointed_out():
    told = reader("time,series,value\n" + lines("{t},North,{a}\n{t},NORTH,{b}"))
    assert len(told.read().names) == 2
    assert told.quality() == ["keys that look alike are separate series: 'NORTH' and 'North'"]


def test_a_mark_among_whole_hundreds_groups_thousands():
    for content in ('a,n\nx,950\nx,"1,025"\n', "a;n\nx;950\nx;1.025\n"):
        assert reader(content).read().values[:, 0].tolist() == [950, 1025]
    with pytest.raises(InputError, match="--decimal"):
        read("a,n\nx,950\nx,1.025\n")


def test_rescaled_units_are_converted():
    assert reader("wait\n900 ms\n1.2 s\n800 ms\n").read().values[:, 0].tolist() == [900, 1200, 800]


@pytest.mark.parametrize("step", ["15min", "1h"])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("day", ["2026-03-28", "2026-10-24"])
def test_a_named_zone_across_its_clock_changes(day, direction, step):
    utc = pd.date_range(day, periods=150, freq=step, tz="UTC")[::direction].as_unit("ns")
    local = utc.tz_convert("Europe/Berlin")
    content = "time,series,value\n" + "".join(f"{t:%F %T},a,1\n{t:%F %T},b,1\n" for t in local)
    np.testing.assert_array_equal(reader(content, zone="Europe/Berlin").read().times[::2], utc.asi8)


def test_a_dataframe_is_read_as_its_file_is():
    assert points(SeriesReader(FRAME).read()) == WIDE
    assert points(SeriesReader(INDEXED).read()) == WIDE
