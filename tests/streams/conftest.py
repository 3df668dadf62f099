import pytest

from tests.servers.kafka import shared_broker
from tests.servers.postgres import shared_postgres
from tests.servers.webhook import Webhook
from tests.streams.running import Stored


@pytest.fixture
def stored(tmp_path):
    return Stored(f"sqlite:///{tmp_path}/store.db")


@pytest.fixture(params=["sqlite", "postgresql"])
def either(request, stored):
    """A store on each database in turn."""
    return stored if request.param == "sqlite" else Stored(shared_postgres().new_database())


@pytest.fixture
def broker():
    return shared_broker()


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server
