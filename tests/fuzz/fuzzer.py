"""One run of atheris: `python -m tests.fuzz.fuzzer TARGET FOLDER [libFuzzer's options]`.

An exception is saved in FOLDER/findings, once for each line that raises it, and the run goes on.
"""

import os
import sys
import traceback
from pathlib import Path


def main(target, folder, *options):
    # As plain Python, kernels show their branches and check their bounds.
    os.environ |= {"NUMBA_DISABLE_JIT": "1", "NUMBA_NUM_THREADS": "1"}
    import atheris

    with atheris.instrument_imports(include=["tsmon", "tsmon_streams"]):
        from tests.fuzz import targets

    corpus, findings = Path(folder, "corpus"), Path(folder, "findings")
    for each in (corpus, findings):
        each.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(targets.seeds(target)):
        (corpus / f"seed-{number}").write_bytes(seed)

    def attempt(data):
        try:
            targets.run(target, data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            path = findings / f"{type(error).__name__}-{Path(own.filename).stem}-{own.lineno}"
            if not path.exists() or len(data) < path.stat().st_size:
                path.write_bytes(data)
                path.with_suffix(".txt").write_text(traceback.format_exc(), errors="replace")

    atheris.Setup([sys.argv[0], str(corpus), f"-artifact_prefix={findings}/", *options], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
