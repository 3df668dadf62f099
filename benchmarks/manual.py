"""Runs a topic, and keeps its table in the manual, between two comments that name it."""

import importlib
import pkgutil
import re
import time
from pathlib import Path

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
HEADINGS = ("Job", "tsmon", "Peer", "Ratio")
BLOCK = re.compile(r"<!-- benchmark (\w+) -->\n(.*?)<!-- end -->", re.DOTALL)


def topics():
    names = [module.name for module in pkgutil.iter_modules([str(HERE)])]
    return [name.removeprefix("bench_") for name in names if name.startswith("bench_")]


def measure(topic, data, write):
    print(f"\n## {topic}\n", flush=True)
    started, figures = time.perf_counter(), []
    for figure in importlib.import_module(f"benchmarks.bench_{topic}").figures(data):
        figures.append(figure)
        print(row(cells(figure)), flush=True)
    print(f"\n{topic} took {time.perf_counter() - started:.0f} s", flush=True)
    if write:
        rewrite(topic, figures)


def rewrite(topic, figures, docs=DOCS):
    for page in docs.glob("*.md"):
        text = page.read_text(encoding="utf-8")
        for block in BLOCK.finditer(text):
            if block[1] == topic:
                new = f"{text[: block.start(2)]}\n{table(figures)}\n\n{text[block.end(2) :]}"
                page.write_text(new, encoding="utf-8")
                return
    raise LookupError(f"No page has the line <!-- benchmark {topic} -->")


def table(figures):
    """Markdown, without the columns that no figure fills."""
    columns = zip(HEADINGS, *map(cells, figures), strict=True)
    headings, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
    return "\n".join([row(headings), "|" + "---|" * len(headings), *map(row, rows)])


def cells(figure):
    ratio = "" if figure.ratio is None else f"{figure.ratio:,.1f}x"
    return figure.job, figure.ours, figure.peer, ratio


def row(texts):
    return f"| {' | '.join(texts)} |"
