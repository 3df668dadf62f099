import pytest

from tests.dashboard.browser import Server, chromium, watched_page
from tests.servers.postgres import shared_postgres
from tsmon_streams.store import open_store


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright is open, its event loop holds the thread."""
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    is_sqlite = request.param == "sqlite"
    url = str(tmp_path / "tsmon.db") if is_sqlite else shared_postgres().new_database()
    with open_store(url) as opened:
        yield opened


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A dashboard whose store does not exist."""
    with Server(tmp_path_factory.mktemp("site"), "dashboard") as server:
        yield server
