"""The reference is complete, and is what the docstrings now say."""

import pytest

import tsmon
from docs import make_reference as reference
from tests.test_api import LAZY_PACKAGES


@pytest.fixture(scope="module")
def callables():
    found = {name: one for page in reference.public_names().values() for name, one in page.items()}
    own = vars(tsmon.Monitor)
    return found | {f"Monitor.{name}": own[name] for name in own if not name.startswith("_")}


def test_the_reference_is_current():
    pages = reference.pages()
    assert set(reference.FOLDER.iterdir()) == set(pages)
    stale = [path.name for path, text in pages.items() if path.read_text("utf-8") != text]
    assert not stale, "run `make reference`"


def test_it_covers_every_package_that_exports_names():
    assert sorted(at for page in reference.PAGES.values() for at in page.packages) == LAZY_PACKAGES


def test_every_parameter_is_documented(callables):
    meanings = {name: reference.meanings(one) for name, one in callables.items()}
    assert [(name, key) for name, own in meanings.items() for key in own if not own[key]] == []


def test_no_docstring_names_a_parameter_that_is_gone(callables):
    gone = [
        (name, entry.name)
        for name, one in callables.items()
        for entry in reference.sections(one).get("parameters", ())
        if entry.name.lstrip("*") not in reference.meanings(one)
    ]
    assert gone == []


def test_every_callable_has_an_example(callables):
    examples = {name: reference.sections(one).get("example", "") for name, one in callables.items()}
    assert [name for name, example in examples.items() if ">>>" not in example] == []


def test_an_example_gains_the_imports_that_its_module_gave_it():
    page = reference.pages()[reference.FOLDER / "tsmon.md"]
    assert ">>> import numpy as np\n>>> from tsmon import score\n>>> values = np.sin(" in page
