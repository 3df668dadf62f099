"""The peer: a Quix Streams app with a z-score for each key. It prints messages a CPU second."""

import sys
import time

from quixstreams import Application

address, topic, folder, warm_up, total = *sys.argv[1:4], *map(int, sys.argv[4:])
app = Application(
    address,
    consumer_group=f"quix-{topic}",
    auto_offset_reset="earliest",
    state_dir=folder,
    commit_interval=30,
    loglevel="ERROR",
)
seen, started = 0, 0.0


def is_anomaly(row, state):
    global seen, started
    count, mean, squares = state.get("moments", (0, 0.0, 0.0))
    error = row["value"] - mean
    unusual = count > 30 and error * error > 25 * squares / count
    mean += error / (count + 1)
    state.set("moments", (count + 1, mean, squares + error * (row["value"] - mean)))
    seen += 1
    if seen == warm_up:
        started = time.process_time()
    elif seen == total:
        print((total - warm_up) / (time.process_time() - started))
        app.stop()
    return unusual


app.dataframe(app.topic(topic, value_deserializer="json")).filter(is_anomaly, stateful=True)
app.run()
