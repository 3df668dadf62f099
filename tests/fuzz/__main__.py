"""Fuzz the parsers, one target at a time: `python -m tests.fuzz SECONDS [TARGET...]`."""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.fuzz.targets import TARGETS

_LIMITS = ["-timeout=10", "-rss_limit_mb=2048", "-max_len=4096"]


def fuzz(target, seconds):
    """Gives the findings. A hang, a crash or runaway memory ends a process, so another starts."""
    folder, runs = Path(".fuzz", target), 0
    shutil.rmtree(folder / "findings", ignore_errors=True)
    end = time.monotonic() + seconds
    while (left := round(end - time.monotonic())) > 0:
        command = [sys.executable, "-m", "tests.fuzz.fuzzer", target, folder, *_LIMITS]
        command += [f"-max_total_time={left}", "-print_final_stats=1"]
        log = subprocess.run(command, stderr=subprocess.PIPE, errors="replace").stderr
        if not (count := re.search(r"number_of_executed_units: (\d+)", log)):
            sys.exit(log)
        runs += int(count[1])
    found = [path for path in (folder / "findings").iterdir() if not path.suffix]
    print(f"{target}: {runs:,} runs, {len(found)} findings", *found, sep="\n  ", flush=True)
    return found


if __name__ == "__main__":
    seconds, *chosen = sys.argv[1:]
    findings = [fuzz(target, int(seconds)) for target in chosen or TARGETS]
    sys.exit(any(findings))
