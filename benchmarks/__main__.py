"""Print every figure beside its peer: python -m benchmarks DATA_FOLDER [TOPIC...]

A topic is a module or package here named `bench_TOPIC`, whose `figures(data)` yields Figures.
"""

import argparse
import importlib
import os
import pkgutil
from pathlib import Path

# Set before NumPy loads, so that every library is timed on one thread.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

modules = pkgutil.iter_modules([str(Path(__file__).parent)])
topics = [module.name.removeprefix("bench_") for module in modules if "bench_" in module.name]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="the folder of public data sets")
parser.add_argument("topics", nargs="*", help=f"any of {', '.join(topics)}; all by default")
arguments = parser.parse_args()

for topic in arguments.topics or topics:
    print(f"\n## {topic}\n\n| Job | tsmon | Peer | Ratio | Target |\n|---|---|---|---|---|")
    for figure in importlib.import_module(f"benchmarks.bench_{topic}").figures(arguments.data):
        ratio = "" if figure.ratio is None else f"{figure.ratio:.1f}x"
        cells = (figure.job, figure.ours, figure.peer, ratio, figure.target)
        print(f"| {' | '.join(cells)} |", flush=True)
