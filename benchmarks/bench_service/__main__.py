"""The service's longer runs."""

import argparse

from benchmarks.bench_service import endurance
from tests.servers.kafka import Broker

RUNS = {"kills": endurance.kills, "scale": endurance.scale, "soak": endurance.soak}

parser = argparse.ArgumentParser(prog="python -m benchmarks.bench_service", description=__doc__)
parser.add_argument("run", choices=RUNS)
run = RUNS[parser.parse_args().run]
with Broker() as broker:
    for figure in run(broker):
        print(f"{figure.job}: {figure.ours}", flush=True)
