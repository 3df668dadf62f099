"""The `[dashboard]` table."""

import ipaddress
from typing import Annotated

from msgspec import Meta

from tsmon.options import Duration, Options

Text = Annotated[str, Meta(min_length=1)]
Texts = Annotated[tuple[Text, ...], Meta(min_length=1)]


class ProxyLogin(Options, frozen=True, kw_only=True, tag="proxy", tag_field="kind"):
    """A proxy signs users in, and names them in a header."""

    header: Text
    proxies: Texts  # addresses or networks; anyone else could write that header too
    users: Texts = ("*",)

    def __post_init__(self) -> None:
        for proxy in self.proxies:
            if ipaddress.ip_network(proxy, strict=False).prefixlen == 0:
                raise ValueError(f"`proxies` must name the proxy, but {proxy!r} is everyone")


class OidcLogin(Options, frozen=True, kw_only=True, tag="oidc", tag_field="kind"):
    """Streamlit signs users in with an OpenID Connect provider."""

    metadata_url: Text
    client_id: Text
    client_secret: Text  # as ${NAME}, to take it from the environment
    redirect_url: Annotated[str, Meta(pattern="^https?://.+/oauth2callback$")]
    users: Texts  # no default, since a public provider would sign in anyone at all
    verified_claim: Text = "email_verified"  # must be true, or anyone could claim an address


class DashboardSettings(Options, frozen=True, kw_only=True):
    host: Text = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8501
    allowed_hosts: tuple[Text, ...] = ()  # names that browsers use, besides this machine's own
    login: ProxyLogin | OidcLogin | None = None
    refresh: Duration = Duration.parse("5s")
    max_upload_mb: Annotated[int, Meta(gt=0)] = 500

    def __post_init__(self) -> None:
        if self.refresh.seconds < 1:
            raise ValueError("`refresh` must be at least a second")
        for name in self.allowed_hosts:
            if "/" in name or "*" in name or name.count(":") == 1:
                raise ValueError(f"`allowed_hosts` takes bare names, with no port, not {name!r}")
