"""The viewer's place on a page: its filters, range and page number, and the chosen zone.

A place is a few named texts. It is written to the address, so that it can be reloaded and shared,
and remembered for each page, so that the menu leads back to it. Widgets only show and change it.
What no address can hold, such as an upload's settings, belongs to the `visit`.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pandas as pd
import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from tsmon_dashboard.ui.widgets import notice

Value = TypeVar("Value")

FIRST_DAY, LAST_DAY = "1678-01-01", "2261-12-31"  # whole years that nanoseconds can hold
_OF_ALL_PAGES = ("zone",)


@dataclass
class _Places:
    shown: str | None = None
    pages: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    shared: dict[str, str] = field(default_factory=dict)
    remade: Counter[str] = field(default_factory=Counter)  # how often, for each widget

    def holding(self, name: str) -> dict[str, str]:
        return self.shared if name in _OF_ALL_PAGES else self.pages[self.shown or ""]


def _places() -> _Places:
    places: _Places = st.session_state.setdefault("places", _Places())
    return places


def arrive(path: str) -> None:
    """Begin a run of a page. The address is read only when the viewer has navigated.

    At other times it may be out of date, as a second change can overtake the reply to the first.
    """
    places, run = _places(), get_script_run_ctx()
    asked = st.query_params.to_dict()
    if (run and run.is_history_navigation) or (path != places.shown and asked):
        move_to(path, asked)
    places.shown = path
    put()


def move_to(path: str, query: Mapping[str, str]) -> None:
    """Replace all that is remembered of a page."""
    places = _places()
    places.shared |= {name: query[name] for name in _OF_ALL_PAGES if name in query}
    places.pages[path] = {name: query[name] for name in query if name not in _OF_ALL_PAGES}


def shared() -> dict[str, str]:
    """What every link carries along."""
    return _places().shared


def get(name: str) -> str:
    return _places().holding(name).get(name, "")


def put(**texts: object) -> None:
    """Change parts of the place. None or an empty text removes one."""
    places = _places()
    for name, text in texts.items():
        if text is None or text == "":
            places.holding(name).pop(name, None)
        else:
            places.holding(name)[name] = str(text)
    whole = places.holding("") | places.shared
    if whole != st.query_params.to_dict():
        st.query_params.from_dict(whole)


def bound(name: str, value: Value, change: Callable[[Value], None]) -> dict[str, Any]:
    """The `key` and `on_change` of any widget that shows `value`, which was read from the place.

    `change` is given what the viewer sets, and must `put` it. Give the widget no default.
    """
    places, widget = _places(), f"{_places().shown} {name}"
    # A new widget, since the old one's value may still come back from the browser as a change.
    if st.session_state.get(f"{widget} {places.remade[widget]}", value) != value:
        places.remade[widget] += 1
    key = f"{widget} {places.remade[widget]}"
    st.session_state.setdefault(key, value)
    return {"key": key, "on_change": lambda: change(st.session_state[key])}


def _change(name: str, resets: Sequence[str], default: object = None) -> Callable[[Any], None]:
    return lambda value: put(**dict.fromkeys(resets) | {name: None if value == default else value})


def text(label: str, name: str, resets: Sequence[str] = (), **options: Any) -> str:
    """A search box. `resets` names the parts of the place that a change to it removes."""
    words = get(name)[:200]
    binding = bound(name, words, _change(name, resets))
    st.text_input(label, type="search", max_chars=200, **binding, **options)
    return words


def toggle(label: str, name: str, **options: Any) -> bool:
    on = get(name).lower() == "true"
    st.toggle(label, **bound(name, on, _change(name, (), False)), **options)
    return on


def chosen(name: str, choices: Sequence[str]) -> str | None:
    """The choice that the place names, in any case of letters. The viewer is told of a bad one."""
    asked = get(name)
    if not asked or asked in choices:
        return asked or None
    found = next((each for each in choices if each.lower() == asked.lower()), None)
    if found is None:
        notice(f"The address asks for the {name} {asked!r}, which is not known here.", "warning")
    return found


def select(
    label: str,
    name: str,
    choices: Sequence[str],
    written: Callable[[str], str] = str,
    resets: Sequence[str] = (),
    **options: Any,
) -> str | None:
    """A list from which one thing, or nothing, is chosen."""
    choice = chosen(name, choices)
    binding = bound(name, choice, _change(name, resets))
    options.setdefault("placeholder", "Any")
    st.selectbox(label, choices, None, written, **binding, **options)
    return choice


def segments(
    label: str,
    name: str,
    choices: Sequence[str],
    written: Callable[[str], str] = str,
    resets: Sequence[str] = (),
    default: str | None = None,
    **options: Any,
) -> str:
    """Buttons of which one is always down: `default`, or else the first, until one is chosen."""
    default = default or choices[0]
    choice = chosen(name, choices) or default
    binding = bound(name, choice, _change(name, resets, default))
    st.segmented_control(label, choices, format_func=written, required=True, **binding, **options)
    return choice


def paged(total: int, size: int, name: str = "page") -> slice:
    """Draw page numbers if they are needed, and give the items of the chosen page."""
    pages, asked = -(-total // size), get(name)[:18]
    number = max(1, min(int(asked) if asked.isdecimal() else 1, pages))
    if pages > 1:
        st.pagination(pages, **bound(name, number, _change(name, (), 1)))
    return slice(size * (number - 1), size * number)


def moment(name: str) -> int | None:
    """An instant, so the same in every zone: nanoseconds, or ISO 8601 with UTC by default."""
    if not (asked := get(name)):
        return None
    try:
        given = int(asked) if asked.removeprefix("-").isdecimal() else asked
        if FIRST_DAY <= str((found := pd.to_datetime(given, utc=True)).date()) <= LAST_DAY:
            return int(found.as_unit("ns").value)
    except (ValueError, OverflowError):
        pass
    notice(f"The address gives {asked!r} for “{name}”, which is not a time.", "warning")
    return None
