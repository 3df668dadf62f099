"""The web server: Streamlit behind the guard, on a socket that is opened beforehand."""

import logging
import os
import secrets
import socket
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st
import uvicorn
from starlette.routing import Route
from streamlit.web.bootstrap import load_config_options

from tsmon.errors import InputError, ServiceError, import_extra
from tsmon_dashboard.session import Site
from tsmon_dashboard.settings import DashboardSettings, OidcLogin
from tsmon_dashboard.web import app
from tsmon_dashboard.web.guard import Guard
from tsmon_dashboard.web.plotly_script import plotly_script
from tsmon_dashboard.web.warm_up import warming_up
from tsmon_streams.addresses import is_loopback
from tsmon_streams.environment import expand

# These override the user's own Streamlit settings, which may have been made for another app.
STREAMLIT_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "minimal",
    "global.developmentMode": False,
    # Widgets are given the values of the address and the visit, which rightly beat their defaults.
    "global.disableWidgetStateDuplicationWarning": True,
    "logger.enableRich": False,
    "logger.level": "warning",
    "runner.postScriptGC": False,  # a full collection after each refresh costs a tenth of a second
    "server.baseUrlPath": "",
    "server.disconnectedSessionTTL": 120,  # seconds for which a reload can take over the uploads
    "server.enableAgentApi": False,
    "server.enableCORS": True,
    "server.enableStaticServing": False,
    "server.enableXsrfProtection": True,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "theme.light.primaryColor": "#0072B2",
    "theme.light.linkColor": "#0067A3",
    "theme.dark.primaryColor": "#2389C7",
    "theme.dark.linkColor": "#56B4E9",
}


def bind(settings: DashboardSettings) -> socket.socket:
    """Check the settings and take the port, so that a mistake shows before any slow work."""
    if settings.login is None:
        for name in (settings.host, *settings.allowed_hosts):
            if not is_loopback(name):
                raise InputError(
                    f"Other machines could reach the dashboard at {name!r}, so it needs a login. "
                    "Give --config a file with a [dashboard.login] table; see docs/dashboard.md."
                )
    _secrets(settings)
    listener = socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET)
    try:
        if os.name == "posix":  # on Windows this would share the port with another server
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        raise InputError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. "
            "Choose another --port."
        ) from None
    return listener


def serve(site: Site, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Serve until a signal comes. `announce` is given the address once it can be opened."""
    settings = site.settings
    host, port = listener.getsockname()[:2]
    load_config_options(
        STREAMLIT_OPTIONS
        | {
            "server.address": host,
            "server.port": port,
            "server.maxUploadSize": settings.max_upload_mb,
            "server.corsAllowedOrigins": [f"https://{name}" for name in settings.allowed_hosts],
        }
    )
    logging.getLogger("streamlit.error_util").addFilter(_is_unexpected)
    application = st.App(
        partial(app.main, site),
        secrets=_secrets(settings),
        routes=[Route("/plotly.min.js", plotly_script)],
        on_script_error=app.explain,
    )
    config = uvicorn.Config(
        Guard(application, settings),
        log_level=logging.WARNING,
        proxy_headers=False,  # the guard must see the true peer, not one that a header claims
        server_header=False,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=2,
    )
    listener.listen()
    with warming_up():
        announce(f"http://{f'[{host}]' if ':' in host else host}:{port}")
        uvicorn.Server(config).run([listener])


def _is_unexpected(record: logging.LogRecord) -> bool:
    """The page has explained our own errors, which need no traceback in the log."""
    return not (record.exc_info and isinstance(record.exc_info[1], InputError | ServiceError))


def _secrets(settings: DashboardSettings) -> dict[str, Any] | None:
    login = settings.login
    if not isinstance(login, OidcLogin):
        return None
    import_extra("authlib", "login")
    auth = {
        "server_metadata_url": login.metadata_url,
        "client_id": login.client_id,
        "client_secret": expand(login.client_secret, "dashboard.login.client_secret"),
        "redirect_uri": login.redirect_url,
        "cookie_secret": secrets.token_urlsafe(),  # never stored, so a restart signs everyone out
    }
    return {"auth": auth}
