"""The manual's examples run, its settings load, and its links lead somewhere."""

import re
import subprocess
import sys
import tomllib

import pytest

from benchmarks import manual
from benchmarks.timing import Figure
from tests.conftest import ROOT
from tests.manual.reader import FILE
from tsmon.detect.presets import PRESETS
from tsmon.settings import load_settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = sorted((ROOT / "docs" / "reference").glob("*.md"))


def blocks(page, language):
    """Without the files that a reader is to save, which tests/manual uses as the page says."""
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [block for block in found if not FILE.match(block)]


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("python")
def test_python_examples_run(page, tmp_path):
    script = tmp_path / "example.py"
    script.write_text("\n".join(blocks(page, "python")))
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pages_with("toml")
def test_settings_examples_load(page):
    for block in blocks(page, "toml"):
        settings = tomllib.loads(block)
        if isinstance(settings.get("monitors"), dict):  # a fragment of one monitor
            settings["monitors"] = [settings["monitors"]]
        assert load_settings(settings).monitors


def test_the_listed_default_is_the_default():
    (block,) = blocks(ROOT / "docs" / "detectors.md", "toml")
    listed = load_settings(tomllib.loads(block)).monitors[0].detectors
    assert listed == PRESETS["default"].detectors


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES + REFERENCE, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert not [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme]


def test_a_table_of_figures_has_only_the_columns_that_are_filled():
    alone, beside = Figure("Read", "2 s"), Figure("Sort", "1 ms", "pandas 1.5 s", 1500)
    assert manual.table([alone]) == "| Job | tsmon |\n|---|---|\n| Read | 2 s |"
    assert manual.table([alone, beside]).splitlines() == [
        "| Job | tsmon | Peer | Ratio |",
        "|---|---|---|---|",
        "| Read | 2 s |  |  |",
        "| Sort | 1 ms | pandas 1.5 s | 1,500.0x |",
    ]


def test_a_topic_rewrites_its_own_block_and_nothing_else(tmp_path):
    text = (
        "<!-- benchmark store_size -->\nkept\n<!-- end -->\nBefore, in °C.\n"
        "<!-- benchmark store -->\n{}<!-- end -->\nAfter.\n"
    )
    page = tmp_path / "page.md"
    page.write_text(text.format(""), "utf-8")
    for ours in ("2 s", r"3 s \1"):
        figures = [Figure("Read", ours)]
        manual.rewrite("store", figures, tmp_path)
        assert page.read_text("utf-8") == text.format(f"\n{manual.table(figures)}\n\n")
    with pytest.raises(LookupError, match="benchmark absent"):
        manual.rewrite("absent", figures, tmp_path)
