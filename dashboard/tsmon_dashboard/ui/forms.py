"""Widgets whose values last for the visit, while their page or job is out of sight."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from tsmon_dashboard.ui.visit import visit


def begin_form(name: str) -> None:
    """The `kept` widgets that follow belong to this form."""
    st.session_state["form"] = name


def key_of(label: str) -> str:
    return f"{st.session_state['form']} {label}"


def kept(
    widget: Callable[..., Any], label: str, *arguments: Any, of: object = "", **options: Any
) -> Any:
    """Draw a widget. It has a value of its own for each thing that it is `of`."""
    key, values = f"{key_of(label)}{of}", visit()
    if key in values:  # as it is after a reload, when the session has no value yet
        st.session_state.setdefault(key, values[key])
    values[key] = widget(label, *arguments, key=key, persist_state="session", **options)
    return values[key]
