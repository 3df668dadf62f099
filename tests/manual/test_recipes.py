"""Each recipe of docs/recipes.md ends in the page that it promises."""

import time

import numpy as np
import pytest

from tests.manual.reader import Reader, sections
from tests.parts import program
from tests.servers.mosquitto import Mosquitto
from tests.servers.prometheus import Prometheus
from tests.servers.webhook import Webhook
from tsmon.batch import MINUTE, Batch

RECIPES = sections("recipes.md")


@pytest.fixture
def follow(tmp_path):
    """Follow a recipe, and give the alerts that were paged, as (series, kind)."""

    def paged(recipe, ports):
        with Webhook() as hook, Reader(tmp_path, {9000: hook.server_port, **ports}, hook) as reader:
            reader.follow(RECIPES[recipe])
        return {(one["series"], one["kind"]) for page in hook.bodies for one in page["alerts"]}

    return paged


def test_every_recipe_is_tested():
    assert list(RECIPES) == ["Prometheus", "MQTT sensors", "Payments"]


def scrapes(minutes=480):
    """Two servers, by the minute. The second has had many more errors for a quarter of an hour."""
    errors = np.random.default_rng(0).poisson(30, (minutes, 2))
    errors[-15:, 1] += 900
    hosts = ['instance="web-1:8000"', 'instance="web-2:8000"']
    names = [f'http_requests_total{{code="500",{host}}}' for host in hosts]
    names += [f"up{{{host}}}" for host in hosts]
    times = time.time_ns() - MINUTE * np.arange(minutes)[::-1]
    values = np.c_[errors.cumsum(axis=0), np.ones((minutes, 2))]
    for rows in np.split(np.arange(minutes), minutes // 30):  # Prometheus takes no old sample
        codes = np.tile(np.arange(4), len(rows))
        yield Batch(names, codes, times[rows].repeat(4), values[rows].reshape(-1, 1))


def test_prometheus(follow):
    with Prometheus() as prometheus:
        for batch in scrapes():
            prometheus.write(batch)
        paged = follow("Prometheus", {9090: prometheus.port})
    assert paged == {('errors{instance="web-2:8000"}', "spike")}


def test_mqtt_sensors(follow):
    with Mosquitto() as broker:
        paged = follow("MQTT sensors", {1883: broker.port})
    assert paged == {("shop/freezer-1/temperature", "limit")}


def test_payments(follow):
    program("curl")
    assert follow("Payments", {}) == {("card-7", "transaction")}
