"""Print every figure beside its peer: python -m benchmarks DATA_FOLDER [TOPIC...]

A topic is a module or package here named `bench_TOPIC`, whose `figures(data)` yields Figures.
"""

import argparse
import multiprocessing
import os
import sys
from pathlib import Path

from benchmarks import manual


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("topics", nargs="*", help=f"any of {', '.join(manual.topics())}, or all")
    parser.add_argument("--write", action="store_true", help="put the figures into the manual")
    arguments = parser.parse_args()

    # Set before NumPy loads, so that every library is timed on one thread.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
        os.environ.setdefault(variable, "1")

    failed = []
    for topic in arguments.topics or manual.topics():
        # A process each, so that no topic inherits another's memory, threads or failure.
        process = multiprocessing.Process(
            target=manual.measure, args=(topic, arguments.data, arguments.write)
        )
        process.start()
        process.join()
        if process.exitcode:
            failed.append(topic)
    if failed:
        sys.exit(f"These topics failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
