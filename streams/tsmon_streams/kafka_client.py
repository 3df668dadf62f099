"""Connecting to Kafka: what the source, the notifier and `tsmon send` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from msgspec import Meta

from tsmon.errors import InputError, ServiceError, suggest
from tsmon.options import Options
from tsmon_streams.addresses import split_address
from tsmon_streams.errors import NotThereYet
from tsmon_streams.sasl import Sasl
from tsmon_streams.tls import Tls

CONNECT_SECONDS = 10


def _use_native_checksum() -> None:
    """The client knows only an LGPL package for this, and in Python it takes most of the CPU."""
    import google_crc32c
    from kafka.record import default_records

    default_records.calc_crc32c = lambda data: google_crc32c.value(bytes(data))


class KafkaConnection(Options, frozen=True, kw_only=True):
    servers: Annotated[tuple[str, ...], Meta(min_length=1)] = ("127.0.0.1:9092",)
    topic: Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
    tls: Tls | bool = False
    sasl: Sasl | None = None

    def __post_init__(self) -> None:
        for server in self.servers:
            split_address(server, default_port=9092)

    @property
    def description(self) -> str:
        return f"Kafka at {', '.join(self.servers)}"

    def client_options(self) -> dict[str, Any]:
        _use_native_checksum()
        options: dict[str, Any] = {
            "bootstrap_servers": list(self.servers),
            "client_id": "tsmon",
            "bootstrap_timeout_ms": CONNECT_SECONDS * 1000,
            "reconnect_backoff_max_ms": 5000,
            "security_protocol": "SASL_" * bool(self.sasl) + ("SSL" if self.tls else "PLAINTEXT"),
        }
        if self.tls:
            options["ssl_context"] = (Tls() if self.tls is True else self.tls).context()
        if self.sasl:
            options["sasl_mechanism"] = self.sasl.mechanism
            if self.sasl.mechanism == "OAUTHBEARER":
                from tsmon_streams.oauth import TokenProvider  # slow to import

                options["sasl_oauth_token_provider"] = TokenProvider(self.sasl)
            else:
                options["sasl_plain_username"], options["sasl_plain_password"] = self.sasl.login()
        return options

    def consumer(self, **options: Any) -> Any:
        from kafka import KafkaConsumer

        # Each of these overrides a default that loses or doubles data.
        careful = {
            "enable_auto_commit": False,
            "auto_offset_reset": "none",
            "isolation_level": "read_committed",
        }
        with self.explained():
            consumer = KafkaConsumer(
                **self.client_options(),
                **careful,
                metrics_enabled=False,
                max_poll_records=20_000,
                fetch_max_bytes=16 << 20,
                max_partition_fetch_bytes=4 << 20,
                **options,
            )
        # The client ignores this as an option, and would have a deleted topic made anew.
        consumer._cluster.config["allow_auto_create_topics"] = False
        return consumer

    def partitions(self, consumer: Any) -> list[Any]:
        from kafka import TopicPartition

        numbers = consumer.partitions_for_topic(self.topic)
        if not numbers:
            topics = consumer.topics()
            advice = suggest(self.topic, topics) if topics else "`tsmon send` can create it."
            raise NotThereYet(f"{self.description} has no topic {self.topic!r}. {advice}")
        return [TopicPartition(self.topic, number) for number in sorted(numbers)]

    def count_partitions(self) -> int:
        with self.consumer() as consumer, self.explained():
            return len(self.partitions(consumer))

    def producer(self, **options: Any) -> Any:
        from kafka import KafkaProducer

        with self.explained():
            return KafkaProducer(**self.client_options(), metrics_enabled=False, **options)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the client's errors into ones that name the broker and the likely cause."""
        from kafka import errors

        try:
            yield
        except errors.KafkaConfigurationError as error:
            raise InputError(f"{self.description}: {error}") from None
        except (errors.KafkaTimeoutError, errors.KafkaConnectionError) as error:
            hint = "" if "timeout" in type(error).__name__.lower() else f" ({error})"
            raise ServiceError(
                f"Cannot reach {self.description}{hint}. Is it running, and are the address "
                "and the tls and sasl settings right?"
            ) from None
        except errors.KafkaError as error:
            raise ServiceError(f"{self.description}: {error}") from None
