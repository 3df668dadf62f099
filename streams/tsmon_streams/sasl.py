"""A `sasl` table."""

from typing import Literal

from tsmon.options import Options
from tsmon_streams.environment import expand


class Sasl(Options, frozen=True, kw_only=True):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    username: str | None = None  # with `token_url`, the client's id and its secret
    password: str | None = None
    token_url: str | None = None
    scope: str | None = None
    token_file: str | None = None
    extensions: dict[str, str] = {}  # noqa: RUF012

    def __post_init__(self) -> None:
        if self.mechanism != "OAUTHBEARER":
            if self.token_url or self.token_file or self.scope or self.extensions:
                raise ValueError('tokens need mechanism = "OAUTHBEARER"')
        elif bool(self.token_url) == bool(self.token_file):
            raise ValueError("OAUTHBEARER needs either `token_url` or `token_file`")
        if not self.token_file and None in (self.username, self.password):
            raise ValueError("`username` and `password` are needed")

    def login(self) -> tuple[str, str]:
        username, password = self.username or "", self.password or ""
        return expand(username, "sasl.username"), expand(password, "sasl.password")
