"""Who may reach the pages. The guard stands before a stub here, and before Streamlit elsewhere."""

import asyncio
import socket

import pytest

from tsmon.errors import InputError
from tsmon.options import convert
from tsmon_dashboard.settings import DashboardSettings
from tsmon_dashboard.web.guard import Guard

PROXY = {"kind": "proxy", "header": "X-User", "proxies": ["10.1.0.0/24"], "users": ["*@plant.test"]}


def passes(settings, headers, peer="127.0.0.1", kind="http", path="/"):
    reached, sent = [], []

    async def pages(scope, receive, send):
        reached.append(scope)

    async def send(message):
        sent.append(message)

    raw = [(name.lower().encode(), value.encode()) for name, value in headers]
    scope = {"type": kind, "path": path, "headers": raw, "client": (peer, 1)}
    asyncio.run(Guard(pages, convert(settings, DashboardSettings))(scope, None, send))
    assert reached or sent[0].get("status") == 403 or sent[0]["type"] == "websocket.close"
    return bool(reached)


@pytest.mark.parametrize("kind", ["http", "websocket"])
@pytest.mark.parametrize(
    ("host", "allowed"),
    [
        ("127.0.0.1:8501", True),
        ("LOCALHOST", True),
        ("[::1]:9000", True),
        ("other.test:8501", False),
        ("localhost.other.test", False),
        ("127.0.0.1.other.test", False),
        ("[", False),
        ("", False),
    ],
)
def test_only_known_host_names_are_served(host, allowed, kind):
    assert passes({}, [("Host", host)], kind=kind) == allowed


@pytest.mark.parametrize(
    ("origin", "allowed"),
    [
        ("http://localhost:8501", True),
        ("http://localhost:3000", False),
        ("https://other.test", False),
        ("null", False),
    ],
)
def test_another_sites_page_cannot_connect(origin, allowed):
    headers = [("Host", "localhost:8501"), ("Origin", origin)]
    assert passes({}, headers, kind="websocket") == allowed


@pytest.mark.parametrize(
    ("peer", "users", "allowed"),
    [
        ("10.1.0.7", ["Ops@Plant.test"], True),
        ("10.2.0.7", ["ops@plant.test"], False),
        ("127.0.0.1", ["ops@plant.test"], False),
        ("10.1.0.7", ["ops@other.test"], False),
        ("10.1.0.7", ["ops@plant.test", "boss@plant.test"], False),
        ("10.1.0.7", [""], False),
        ("10.1.0.7", [], False),
    ],
)
def test_only_the_proxy_can_name_a_user(peer, users, allowed):
    settings = {"login": PROXY, "allowed_hosts": ["tsmon.plant.test"]}
    headers = [("Host", "tsmon.plant.test"), *(("X-User", user) for user in users)]
    assert passes(settings, headers, peer) == allowed
    assert passes(settings, headers, peer, path="/_stcore/health")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"login": PROXY | {"proxies": ["0.0.0.0/0"]}}, "is everyone"),
        ({"login": PROXY | {"proxies": ["nginx"]}}, "nginx"),
        ({"allowed_hosts": ["*"]}, "bare names"),
        ({"allowed_hosts": ["plant.test:443"]}, "bare names"),
        ({"refresh": "10ms"}, "at least a second"),
        ({"prot": 1}, "Did you mean 'port'"),
    ],
)
def test_bad_settings_name_their_fault(settings, message):
    with pytest.raises(InputError, match=message):
        convert(settings, DashboardSettings, "dashboard")


@pytest.mark.parametrize("table", ['host = "0.0.0.0"', 'allowed_hosts = ["tsmon.plant.test"]'])
def test_it_refuses_to_face_other_machines_with_no_login(cli, tmp_path, monkeypatch, table):
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("it tried to listen"))
    config = tmp_path / "tsmon.toml"
    config.write_text(f"[dashboard]\n{table}\n")
    result = cli("dashboard", "--config", config)
    assert result.returncode == 2
    assert "needs a login" in result.stderr


@pytest.mark.parametrize("command", ["dashboard", "demo"])
def test_a_port_in_use_gets_one_line(cli, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli(command, "--port", taken.getsockname()[1])
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1
    assert "Choose another --port" in result.stderr


def test_a_file_that_is_no_store_is_refused(cli, tmp_path):
    (tmp_path / "notes.db").write_text("not a database at all, " * 20)
    result = cli("dashboard", "--store", tmp_path / "notes.db", "--port", 0)
    assert result.returncode == 2
    assert "Cannot open the store" in result.stderr
