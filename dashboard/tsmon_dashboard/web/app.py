"""The frame around every page: login, navigation, time zone and errors."""

from collections.abc import Callable

import streamlit as st

from tsmon.errors import InputError, ServiceError
from tsmon_dashboard.session import Session, Site, zones
from tsmon_dashboard.settings import DashboardSettings, OidcLogin, ProxyLogin
from tsmon_dashboard.ui import place
from tsmon_dashboard.ui.dialogs import open_asked_dialog
from tsmon_dashboard.ui.links import PAGES, page
from tsmon_dashboard.ui.visit import resume_visit
from tsmon_dashboard.ui.widgets import browser_file, heading, literal, notice, remark
from tsmon_dashboard.web.guard import admits_account


def main(site: Site) -> None:
    # Streamlit would fetch a named icon from Google.
    st.set_page_config(page_icon=browser_file("icon.svg"), layout="wide")
    st.html(f"<style>{browser_file('style.css')}</style>")
    user = _signed_in(site.settings)
    shown = st.navigation([page(path) for path in PAGES], position="top")
    place.arrive(shown.url_path or "overview")
    st.set_page_config(page_title=f"{shown.title} · tsmon")
    st.logo(browser_file("logo.svg"), size="large")
    resume_visit(user)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        with st.container(width="content"):
            heading(shown.title, level=1)
        if site.banner is None:
            st.space("stretch")
        else:
            with st.container(key="banner"):
                st.fragment(_banner, run_every=site.settings.refresh.seconds)(site.banner)
        st.session_state["session"] = Session(site, user, _zone())
        if isinstance(site.settings.login, OidcLogin):
            st.button(f"Sign out {literal(user)}", on_click=st.logout)
    open_asked_dialog()
    shown.run()


def _banner(text: Callable[[], str]) -> None:
    remark(text())


def explain(error: Exception) -> bool:
    """Show an error with no traceback. Only our own messages are known to hold no secret."""
    if isinstance(error, InputError | ServiceError):
        notice(str(error), "problem")
    else:
        notice("This page could not be drawn. The dashboard's log has the details.", "problem")
    return True


def _signed_in(settings: DashboardSettings) -> str | None:
    """The viewer's name. The run stops here for anyone who may not see the pages."""
    login = settings.login
    if login is None:
        return None
    if isinstance(login, ProxyLogin):  # the guard has checked it
        return st.context.headers[login.header]
    if not st.user.is_logged_in:
        heading("tsmon", level=1)
        st.button("Sign in", on_click=st.login, type="primary")
        st.stop()
    email = str(st.user.get("email") or "")
    if not admits_account(login, st.user):
        notice(f"{email or 'This account'} may not see this dashboard.", "problem")
        remark(f"It must be among `users`, and its claim {login.verified_claim} must be true.")
        st.button("Sign out", on_click=st.logout)
        st.stop()
    return email


def _zone() -> str:
    own = st.context.timezone if st.context.timezone in zones() else "UTC"
    zone = place.get("zone") if place.get("zone") in zones() else str(own)
    with st.popover(
        f"Times in {zone.replace('_', ' ')}", icon=":material/schedule:", type="tertiary"
    ):
        place.select("Time zone", "zone", zones(), placeholder=f"Your own: {own}")
    return zone
