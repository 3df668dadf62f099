"""Prometheus remote write, 1.0 and 2.0: requests as batches, and batches as requests."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import compress
from typing import Any

import cramjam
import numpy as np

from tsmon.arrays import Floats, Ints, as_floats, as_ints
from tsmon.batch import STALE, Batch, is_stale
from tsmon.engine.metric_types import MetricType
from tsmon.errors import InputError
from tsmon.io import limits
from tsmon.metric_names import METRIC, split_name
from tsmon_streams.codecs import protobuf, wire
from tsmon_streams.codecs.labels import LabelRules, Names
from tsmon_streams.codecs.samples import (
    LAST_MILLISECOND,
    MILLISECOND,
    MOST_SERIES,
    NAME_BYTES,
    TOO_LONG,
    TOO_MANY,
    TOO_MUCH_TEXT,
    NameCache,
    Rows,
    SampleDecoder,
)

HEADERS = {  # of a request that `encode` made
    "Content-Type": "application/x-protobuf",
    "Content-Encoding": "snappy",
    "X-Prometheus-Remote-Write-Version": "0.1.0",
}
MESSAGES = protobuf.define(
    Label={1: "string name", 2: "string value"},
    Sample={1: "double value", 2: "int64 timestamp"},
    TimeSeries={1: "repeated Label labels", 2: "repeated Sample samples"},
    WriteRequest={1: "repeated TimeSeries timeseries"},
    Metadata={1: "int32 type", 2: "string metric_family_name"},
    MetadataRequest={3: "repeated Metadata metadata"},
    # Version 2.0
    Series={
        1: "repeated uint32 labels_refs",
        2: "repeated Sample samples",
        3: "repeated bytes histograms",
        4: "repeated bytes exemplars",
        5: "Metadata metadata",
    },
    Request={4: "repeated string symbols", 5: "repeated Series timeseries"},
)

_MARKER_BITS = 0x7FF0_0000_0000_0002  # of Prometheus' stale marker
_COUNTER, _GAUGE, _GAUGE_HISTOGRAM = 1, 2, 4
_TYPES: dict[int, MetricType] = {_COUNTER: "counter", _GAUGE: "gauge", _GAUGE_HISTOGRAM: "gauge"}
_NATIVE = "native histograms are not read"


def encode(batch: Batch) -> bytes:
    """The body of a request of version 1.0. A series' labels are those of its name."""
    request, values = MESSAGES["WriteRequest"](), batch.values[:, 0].copy()
    values.view(np.int64)[is_stale(values)] = _MARKER_BITS
    order, last = np.lexsort((batch.times, batch.codes)), None
    columns = (batch.codes[order], batch.times[order] // MILLISECOND, values[order])
    for code, time, value in zip(*(column.tolist() for column in columns), strict=True):
        if code != last:
            series, last = request.timeseries.add(), code
            series.MergeFromString(_labels(batch.names[code]))
        series.samples.add(value=value, timestamp=time)
    return bytes(cramjam.snappy.compress_raw(request.SerializeToString()))


@lru_cache(200_000)  # they cost far more than a sample
def _labels(series: str) -> bytes:
    metric, labels = split_name(series)
    pairs = [{"name": n, "value": v} for n, v in sorted({**labels, METRIC: metric}.items())]
    return bytes(MESSAGES["TimeSeries"](labels=pairs).SerializeToString())


class _RemoteWrite(SampleDecoder):
    def _named(self, pairs: Iterable[tuple[str, str]], type_: MetricType | None = None) -> Names:
        listed = [(protobuf.text(name), protobuf.text(value)) for name, value in pairs]
        metric = (labels := dict(listed)).pop(METRIC, "")
        if len(labels) + bool(metric) < len(listed) or "" in labels:
            raise InputError(f"{metric[:100]}: a label's name is empty or repeated")
        return self.names(metric, labels, type_)

    def _skip(self, names: Names, exemplars: int, histograms: int) -> None:
        if exemplars:
            self.notices.tell("exemplars", f"Exemplars are not read, such as of {names.short}.")
        for _ in range(histograms):
            self.leave_out(f"{names.short}: {_NATIVE}", names.short)

    def _rows(self, series: list[Any], counts: Ints, times: Ints, values: Floats) -> Rows:
        """`times` are in milliseconds. A series that was left out is None."""
        values[values.view(np.int64) == _MARKER_BITS] = STALE
        good = (times >= -LAST_MILLISECOND) & (times <= LAST_MILLISECOND)
        if not (all(series) and good.all() and counts.all()):
            owners = np.arange(len(series)).repeat(counts)
            named = np.array([bool(names) for names in series], bool)[owners]
            for short in (series[owner].short for owner in owners[named & ~good].tolist()):
                self.leave_out(f"{short}: its time is out of range", short)
            kept = named & good
            counts = np.bincount(owners[kept], minlength=len(series))
            series, counts = list(compress(series, counts.tolist())), counts[counts > 0]
            times, values = times[kept], values[kept]
        return Rows(series, counts, times * MILLISECOND, values)


class RemoteWrite1(_RemoteWrite):
    """A series' labels are parsed once, and are then known by their bytes."""

    def __init__(self, rules: LabelRules, told: list[tuple[str, str]] | None = None) -> None:
        super().__init__(rules, told)
        self._cache = NameCache[Names]()

    def read(self, message: bytes, *_: Any) -> Rows:
        most = len(message) // 2
        table = np.empty((min(most, MOST_SERIES), 5), np.int64)
        samples = np.empty((min(most, limits.MESSAGE_RECORDS), 2), np.int64)
        data = np.frombuffer(message, np.uint8)
        found, taken, has_metadata = wire.split_write_request(data, table, samples)
        if found < 0:
            raise InputError(TOO_MANY) if found == wire.TOO_LARGE else protobuf.fault(found)
        if has_metadata:
            self._learn(protobuf.parse(MESSAGES["MetadataRequest"], message).metadata)
        starts, stops, counts, exemplars, histograms = table[:found].T
        known, spans = self._cache.get, zip(starts.tolist(), stops.tolist(), strict=True)
        series = [known(key := message[start:stop]) or self._new(key) for start, stop in spans]
        for place in np.flatnonzero(exemplars | histograms).tolist():
            if names := series[place]:
                self._skip(names, exemplars[place], histograms[place])
        times, bits = samples[:taken].T.copy()
        return self._rows(series, counts, times, bits.view(np.float64))

    def _new(self, key: bytes) -> Names | None:
        try:
            if len(key) > limits.SHARED_BYTES:
                raise InputError(TOO_LONG)
            labels = protobuf.parse(MESSAGES["TimeSeries"], key).labels
            names = self._named((label.name, label.value) for label in labels)
        except InputError as error:
            self.leave_out(str(error))
            return None
        return self._cache.keep(key, names, [key])

    def _learn(self, metadata: Iterable[Any]) -> None:
        for family in metadata:
            if type_ := _TYPES.get(family.type):
                metric = protobuf.text(family.metric_family_name)
                metric += "_bucket" if family.type == _GAUGE_HISTOGRAM else ""
                # OpenMetrics calls the counter x_total x, which may be a gauge's name too.
                if metric != "up" and self.known_type(metric) not in ("gauge", type_):
                    self.learn_type(metric, type_)
                    if self.known_type(metric):
                        self.declare(metric, type_)


class RemoteWrite2(_RemoteWrite):
    def __init__(self, rules: LabelRules, told: list[tuple[str, str]] | None = None) -> None:
        super().__init__(rules, told)
        self._cache = NameCache[tuple[Names, str]]()  # with the metric

    def read(self, message: bytes, *_: Any) -> Rows:
        request = protobuf.parse(MESSAGES["Request"], message)
        if message and not request.symbols:
            raise InputError("it has no symbols, so it is not of version 2.0")
        if len(request.timeseries) > MOST_SERIES:
            raise InputError(TOO_MANY)
        counts = as_ints([len(one.samples) for one in request.timeseries])
        if counts.sum() > limits.MESSAGE_RECORDS:
            raise InputError(TOO_MANY)
        series = list(self._series(request.timeseries, list(request.symbols)))
        samples = [sample for one in request.timeseries for sample in one.samples]
        times = as_ints([sample.timestamp for sample in samples])
        return self._rows(series, counts, times, as_floats([sample.value for sample in samples]))

    def _series(self, timeseries: Iterable[Any], symbols: list[str]) -> Iterator[Names | None]:
        room = NAME_BYTES
        for one in timeseries:
            names, refs = None, one.labels_refs[:]
            try:
                if len(refs) % 2 or max(refs, default=0) >= len(symbols):
                    raise InputError("a series' labels do not refer to pairs of symbols")
                texts = tuple(map(symbols.__getitem__, refs))
                if (size := len(texts) + sum(map(len, texts))) > limits.SHARED_BYTES:
                    raise InputError(TOO_LONG)
                room -= size
                names = self._cached(texts, _TYPES.get(one.metadata.type))
            except InputError as error:
                self.leave_out(str(error))
            if room < 0:
                raise InputError(TOO_MUCH_TEXT)
            if names:
                self._skip(names, len(one.exemplars), len(one.histograms))
            yield names

    def _cached(self, texts: tuple[str, ...], type_: MetricType | None) -> Names:
        if known := self._cache.get(texts):
            self.declare_series(*known, type_)
            return known[0]
        pairs = list(zip(texts[::2], texts[1::2], strict=True))
        known = self._named(pairs, type_), dict(pairs)[METRIC]
        return self._cache.keep(texts, known, texts)[0]
