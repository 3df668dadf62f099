"""Dialogs that belong to the page, and not to the refreshing part that asks for them.

Where a part's refresh and a click in its own dialog wait together, Streamlit runs only the part,
and the click is lost.
"""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec

import streamlit as st

Arguments = ParamSpec("Arguments")


def dialog(title: str) -> Callable[[Callable[Arguments, None]], Callable[Arguments, None]]:
    """As `st.dialog`, but a call starts the page again, which then opens it."""

    def decorate(content: Callable[Arguments, None]) -> Callable[Arguments, None]:
        def ask(*arguments: Arguments.args, **options: Arguments.kwargs) -> None:
            st.session_state["dialog"] = partial(st.dialog(title)(content), *arguments, **options)
            st.rerun()

        return ask

    return decorate


def open_asked_dialog() -> None:
    if asked := st.session_state.pop("dialog", None):
        asked()
