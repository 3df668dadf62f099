"""Each kind of monitor, through a file's replay and through Kafka with three partitions."""

import numpy as np
import pandas as pd
import pytest
from kafka import KafkaProducer

import tsmon
from tests.monitors.playing import ORIGIN
from tests.monitors.senders import KINDS, ahead, stream
from tests.servers.kafka import shared_broker
from tests.streams.running import Stored, catch_up, kafka_source, settings_for
from tsmon.batch import MINUTE, SECOND
from tsmon.offline.analysis.frames import alerts_frame
from tsmon.simulate.fleet import Fleet
from tsmon.simulate.mixer import Mixer
from tsmon.simulate.payments import Payments
from tsmon.simulate.turbine import Turbine

SPAN = 3900 * SECOND
STREAMS = {
    "machine": (Turbine, {}),
    "fleet": (Fleet, {}),
    "modes": (Mixer, {}),
    "payments": (Payments, {}),
    "aggregate": (
        Payments,
        {
            "transactions": None,
            "labels": None,
            "aggregate": {"every": "1m", "by": "terminal", "statistics": ["sum"]},
            "high": 500,
        },
    ),
}


def table_of(batch):
    times = np.datetime_as_string(batch.times.view("datetime64[ns]"), "us", "UTC")
    names, values = np.array(batch.names)[batch.codes], batch.values[:, 0]
    if batch.event_ids is None:
        return pd.DataFrame({"series": names, "timestamp": times, "value": values})
    events = {"card": names, "timestamp": times, "amount": values, "id": batch.event_ids}
    return pd.DataFrame(events | batch.tags)


@pytest.mark.parametrize("kind", STREAMS)
def test_live_gives_the_alerts_of_a_replay_across_a_restart(tmp_path, kind):
    source, changes = STREAMS[kind][0](ORIGIN), STREAMS[kind][1]
    batch, monitor = source.batch(ORIGIN, ORIGIN + SPAN), source.settings | changes
    if batch.event_ids is not None:  # partitions cannot keep the order of equal times
        batch.times[:] += np.arange(len(batch)) * 1000
    if monitor.get("labels"):
        frauds = source.verdicts(ORIGIN, ORIGIN + SPAN).event_ids
        pd.DataFrame({"id": frauds}).to_csv(tmp_path / "frauds.csv", index=False)
        monitor["labels"] |= {"file": str(tmp_path / "frauds.csv")}
    table = table_of(batch)
    table.to_csv(tmp_path / "rows.csv", index=False)
    replayed = tsmon.replay(tmp_path / "rows.csv", monitor).alerts

    broker, url = shared_broker(), f"sqlite:///{tmp_path / 'store.db'}"
    topic, producer = (
        broker.new_topic(partitions=3),
        KafkaProducer(bootstrap_servers=broker.address),
    )
    for half in (table[: len(table) * 2 // 3], table[len(table) * 2 // 3 :]):
        partitions = np.unique(table.iloc[:, 0], return_inverse=True)[1][half.index] % 3
        for (partition, _), rows in half.groupby([partitions, half.index // 500]):
            producer.send(topic, rows.to_json(orient="records").encode(), partition=int(partition))
        producer.flush()
        catch_up(settings_for(url, kafka_source(broker, topic), **monitor))
    producer.close()
    live = alerts_frame(Stored(url).alerts())
    assert len(replayed)
    columns = ["id", "series", "kind", "raised", "end", "score", "summary"]
    pd.testing.assert_frame_equal(
        *(each[columns].sort_values("id", ignore_index=True) for each in (live, replayed))
    )


@pytest.mark.parametrize("kind", ["aggregate", "payments"])
def test_a_fast_shop_and_a_stray_reading_change_nothing_across_partitions(tmp_path, kind):
    batch = stream(20, 30)
    batch = ahead(ahead(batch, batch.codes == 7, 3), 500, 9)
    table, broker, url = table_of(batch), shared_broker(), f"sqlite:///{tmp_path / 'store.db'}"
    topic, producer = broker.new_topic(3), KafkaProducer(bootstrap_servers=broker.address)
    for half in (table[:2000], table[2000:]):
        for (partition, _), rows in half.groupby([batch.codes[half.index] % 3, half.index // 50]):
            producer.send(topic, rows.to_json(orient="records").encode(), partition=int(partition))
        producer.flush()
        catch_up(settings_for(url, kafka_source(broker, topic), **KINDS[kind]))
    producer.close()
    stored, until = Stored(url), ORIGIN + 28 * MINUTE
    assert (stored.rejected(), stored.alerts()) == ([], [])
    replayed = tsmon.replay(table, KINDS[kind]).scores
    wanted = replayed["value"][
        pd.to_datetime(replayed["timestamp"]) < pd.Timestamp(until, tz="UTC")
    ]
    found = [value for _, time, value, *_ in stored.points() if time < until]
    assert len(found) > 500 and sorted(found) == pytest.approx(sorted(wanted), abs=1e-6)
