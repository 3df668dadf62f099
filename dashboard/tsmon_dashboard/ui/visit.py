"""What a tab keeps across pages and reloads: uploads, their settings and their results.

A reload starts a new Streamlit session, but the old one lives on for a while. The tab remembers
the token of its visit, and the new session takes over what that visit held.
"""

import secrets
from typing import Any
from weakref import WeakValueDictionary

import streamlit as st

from tsmon_dashboard.ui.widgets import mount


class Visit(dict[str, Any]):
    def __init__(self) -> None:
        self.token = secrets.token_urlsafe()
        self.has_uploads = False


# By user and token. Only its session holds a visit, so uploads are freed when that is dropped.
_VISITS: WeakValueDictionary[tuple[str | None, str], Visit] = WeakValueDictionary()


def visit() -> Visit:
    own: Visit = st.session_state.setdefault("visit", Visit())
    return own


def resume_visit(user: str | None) -> None:
    """Begin a run. A tab that never uploaded is given no token, which spares it a second run."""
    own = _VISITS[user, visit().token] = visit()
    told = st.session_state.get("tab", {}).get("event")
    if (earlier := _VISITS.get((user, str(told)))) is not None:
        own.update(earlier)
        own.has_uploads = True
    mount("tab", "tab", {"visit": own.token if own.has_uploads else None})
