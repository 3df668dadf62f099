"""Series that are named as in Prometheus: NAME{label="value",...}."""

import operator
import re
from collections.abc import Callable, Mapping
from fnmatch import translate

METRIC = "__name__"  # the label that holds a metric's name

_TEXT = r'"(?:\\.|[^\\"])*+"'
_PLAIN_LABEL = re.compile(r"[A-Za-z_][\w.]*+", re.ASCII)
_PAIR = re.compile(rf"({_PLAIN_LABEL.pattern}|{_TEXT})=({_TEXT})")
_SERIES = re.compile(rf"([^{{]*+)\{{((?:{_PAIR.pattern},?)++)\}}")
_MATCHER = re.compile(rf"\s*({_PLAIN_LABEL.pattern}|{_TEXT})\s*(=~|!~|!=|=)\s*({_TEXT})\s*")
_SELECTOR = re.compile(rf"([\w:.]*+)\{{((?:{_MATCHER.pattern},?)++)\}}")
_ESCAPE = re.compile(r'\\([\\"n])')


def join_name(metric: str, labels: Mapping[str, str]) -> str:
    """A label with no value is no label, as in Prometheus.

    >>> join_name("up", {"job": "node", "instance": "a:9100", "zone": ""})
    'up{instance="a:9100",job="node"}'
    """
    if "{" in metric:
        metric, labels = "", {METRIC: metric, **labels}
    pairs = [
        f"{name if _PLAIN_LABEL.fullmatch(name) else _quoted(name)}={_quoted(value)}"
        for name, value in sorted(labels.items())
        if value
    ]
    return f"{metric}{{{','.join(pairs)}}}" if pairs else metric


def split_name(series: str) -> tuple[str, dict[str, str]]:
    """Take the name of a labelled series apart.

    Args:
        series: A series' name. One that is not written as in Prometheus is a metric with no labels.

    Returns:
        The metric's name, and its labels.

    Example:
        >>> split_name('up{job="node"}'), split_name("pump/flow")
        (('up', {'job': 'node'}), ('pump/flow', {}))
    """
    if not series.endswith('"}') or not (parts := _SERIES.fullmatch(series)):
        return series, {}
    labels = {_unquoted(name): _unquoted(value) for name, value in _PAIR.findall(parts[2])}
    return parts[1] or labels.pop(METRIC, ""), labels


def selector(text: str) -> Callable[[str], bool] | None:
    """The test of a series' name that a PromQL selector stands for; None if `text` is not one.

    >>> selector('{mode=~"user|system", cpu!="1"}')('cpu{cpu="0",mode="user"}')
    True
    """
    if not (parts := _SELECTOR.fullmatch(text)):
        return None
    tests = [_matcher(_unquoted(n), how, _unquoted(v)) for n, how, v in _MATCHER.findall(parts[2])]

    def matches(series: str) -> bool:
        metric, labels = split_name(series)
        labels.setdefault(METRIC, metric)
        return parts[1] in ("", metric) and all(test(labels) for test in tests)

    return matches


def name_test(match: str) -> Callable[[str], object]:
    """`match` is a shell pattern, and may also be a PromQL selector."""
    fits, selects = re.compile(translate(match)).match, selector(match)
    return (lambda name: fits(name) or selects(name)) if selects else fits


def _matcher(label: str, how: str, value: str) -> Callable[[Mapping[str, str]], bool]:
    try:
        pattern = re.compile(value if "~" in how else re.escape(value), re.DOTALL)
    except re.error as error:
        raise ValueError(f"{value!r} is no regular expression: {error}") from None
    wanted = operator.not_ if "!" in how else bool
    return lambda labels: wanted(pattern.fullmatch(labels.get(label, "")))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _unquoted(text: str) -> str:
    if not text.startswith('"'):
        return text
    return _ESCAPE.sub(lambda escape: escape[1].replace("n", "\n"), text[1:-1])
