from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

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


@pytest.fixture
def certificate(tmp_path):
    """A `tls` table for a server on loopback, signed by itself."""
    files = {"cert_file": str(tmp_path / "cert.pem"), "key_file": str(tmp_path / "key.pem")}
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name.from_rfc4514_string("CN=test"), datetime.now(UTC)
    signed = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
        )
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, SHA256())
    )
    (tmp_path / "cert.pem").write_bytes(signed.public_bytes(Encoding.PEM))
    (tmp_path / "key.pem").write_bytes(
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )
    return files
