"""Apache Kafka's own broker, fetched from Maven Central.

python -m tests.servers.kafka           runs it on 127.0.0.1:9092 until Ctrl-C
python -m tests.servers.kafka --fetch   only downloads it
"""

import base64
import hashlib
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from kafka import KafkaAdminClient
from platformdirs import user_cache_path

from tests.parts import free_port, missing, program, wait_for
from tests.servers.certificate import shared_certificate
from tests.servers.server import Server, is_listening, shared

POM = Path(__file__).with_name("kafka-pom.xml")


def fetch():
    """The folder of the broker's jars, which are downloaded once."""
    jars = (
        user_cache_path("tsmon-tests")
        / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    )
    if jars.is_dir():
        return jars
    if not (maven := shutil.which("mvn")):
        missing("Maven (mvn) is not installed, and is needed once, to download Kafka")
    jars.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=jars.parent) as draft:
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={draft}/jars"]
        done = subprocess.run([maven, "-B", "-q", "-f", POM, *goal], capture_output=True, text=True)
        if done.returncode:
            missing(f"Maven could not download Kafka:\n{done.stdout[-1000:]}")
        with suppress(OSError):  # another process was quicker
            Path(draft, "jars").rename(jars)
    return jars


class Broker(Server):
    """Beside the plain listener, `secure_address` asks for TLS and a SASL login."""

    username, password = "reader", "a-test-password"

    def __init__(self, port=None, certificate=None):
        self._java = [
            *(program("java"), "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"),
            *("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{fetch()}/*"),
        ]
        super().__init__(port)
        self.certificate = certificate
        self.secure_address = f"127.0.0.1:{free_port()}"
        self._settings = self.folder / "server.properties"
        self._settings.write_text("".join(f"{k}={v}\n" for k, v in self._properties().items()))
        cluster = base64.urlsafe_b64encode(b"tsmon-test-kafka").decode().rstrip("=")
        format_ = ["kafka.tools.StorageTool", "format", "-t", cluster, "-c", self._settings]
        subprocess.run([*self._java, *format_], check=True, stdout=subprocess.DEVNULL)

    def _properties(self):
        controller = f"127.0.0.1:{free_port()}"
        listeners, security = f"PLAINTEXT://{self.address}", {}
        if self.certificate:
            listeners += f",SASL_SSL://{self.secure_address}"
            module = "org.apache.kafka.common.security.plain.PlainLoginModule"
            security = {
                "sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
                # It takes tokens with no signature, and checks their subject, expiry and scope.
                "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": (
                    "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
                    'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="read";'
                ),
                "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                    f'{module} required user_{self.username}="{self.password}";'
                ),
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": self.certificate,
            }
        return security | {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL"
            ),
            "log.dirs": self.folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4000,
            "log.cleaner.dedupe.buffer.size": 2 << 20,
            "log.cleaner.backoff.ms": 200,
        }

    def command(self):
        return [*self._java, "kafka.Kafka", self._settings]

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.address))

    def new_topic(self, partitions=1, name=None, configs=None):
        name = name or f"topic-{secrets.token_hex(4)}"
        with self.admin() as admin:
            layout = {"num_partitions": partitions, "replication_factor": 1}
            admin.create_topics({name: layout | {"configs": configs or {}}})
            wait_for(lambda: name in admin.list_topics(), "the topic")
        return name

    def add_partitions(self, topic, total):
        with self.admin() as admin:
            admin.create_partitions({topic: total})
            listed = lambda: admin.describe_topics([topic])[0]["partitions"]  # noqa: E731
            wait_for(lambda: len(listed()) == total, "the partitions")


class _SharedBroker(Broker):
    def __init__(self):
        super().__init__(certificate=shared_certificate())


def shared_broker():
    return shared(_SharedBroker)


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if "--fetch" in sys.argv:
            print(f"Kafka is in {fetch()}")
            return
        if is_listening(9092):
            sys.exit("Something is already listening on 127.0.0.1:9092.")
        with suppress(KeyboardInterrupt), Broker(9092) as broker:
            print("Kafka is on 127.0.0.1:9092. Ctrl-C stops it and deletes its data.", flush=True)
            broker.process.wait()
    except (pytest.skip.Exception, pytest.fail.Exception) as reason:
        sys.exit(f"Cannot run Kafka: {reason}. It needs Java 17 or newer, and Maven.")


if __name__ == "__main__":
    main()
