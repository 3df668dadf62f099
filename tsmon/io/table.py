"""A file's own columns, typed."""

import io
import re
from typing import Any

import pandas as pd

from tsmon.io.fields import Fields
from tsmon.io.source import Source


def read_table(source: Any, fields: Fields | None = None) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(source)
        return frame.reset_index() if isinstance(frame.index, pd.DatetimeIndex) else frame
    file = Source(source)
    with file.open() as stream:
        data = stream.read()
    if file.suffix == ".parquet":
        return pd.read_parquet(io.BytesIO(data))
    if file.suffix == ".jsonl":
        return pd.read_json(io.BytesIO(data), lines=True)
    if file.suffix == ".arff":
        return _arff(data.decode())
    first = data.split(b"\n", 1)[0].decode()
    headless = re.fullmatch(r"[-+\d.eE\s,;]+", first)
    frame = pd.read_csv(
        io.BytesIO(data), sep=max(",;\t", key=first.count), header=None if headless else 0
    )
    frame.columns = [f"column{i + 1}" for i in frame] if headless else frame.columns
    for name in frame:
        if len(frame) and re.match(r"\d{4}-\d\d-\d\d", str(frame[name].iloc[0])):
            frame[name] = pd.to_datetime(frame[name], utc=True, format="ISO8601")
    return frame


def _arff(text: str) -> pd.DataFrame:
    word = r"""'(?:[^'\\]|\\.)*'|"[^"]*"|[^,\s{}]+"""
    head, body = re.split(r"(?im)^@data\s*$", text)
    kinds = {n.strip("'\""): k for n, k in re.findall(rf"(?im)^@attribute\s+({word})\s*(.*)", head)}
    lines = [line for line in body.splitlines() if line.strip() and line[0] != "%"]
    rows = [[None if c == "?" else c.strip("'\"") for c in re.findall(word, r)] for r in lines]
    frame = pd.DataFrame(rows, columns=list(kinds))
    for name, kind in kinds.items():
        if kind[0] == "{":
            frame[name] = pd.Categorical(
                frame[name], [c.strip("'\"") for c in re.findall(word, kind[: kind.rindex("}")])]
            )
        elif kind.lower().startswith("date"):
            frame[name] = pd.to_datetime(frame[name], utc=True)
        elif not kind.lower().startswith("string"):
            frame[name] = frame[name].astype(float)
    return frame
