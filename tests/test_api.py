"""The public names: each package's stub lists them, and they load only when used."""

import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from pkgutil import iter_modules

import pytest

import tsmon
from tests.conftest import ROOT
from tests.tables.samples import estimators

LAZY_PACKAGES = sorted(
    ".".join(stub.parent.relative_to(ROOT).parts) for stub in ROOT.glob("tsmon/**/__init__.pyi")
)


@pytest.mark.parametrize("name", LAZY_PACKAGES)
def test_every_name_in_a_stub_resolves(name):
    package = import_module(name)
    exported = {each: getattr(package, each) for each in package.__all__}
    # Importing a module would replace a function of the same name.
    for module in iter_modules(package.__path__):
        if module.name in exported:
            assert exported[module.name] is import_module(f"{name}.{module.name}")


def test_tables_exports_every_estimator_of_the_catalogue():
    exported = [getattr(tsmon.tables, name) for name in tsmon.tables.__all__]
    assert [kind for kind in estimators() if kind not in exported] == []


def test_the_version_is_that_of_the_installed_package():
    assert tsmon.__version__ == version("tsmon")


def test_importing_the_packages_loads_no_numerical_library():
    script = f"import sys, {', '.join(LAZY_PACKAGES)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "numba", "pandas", "scipy", "sklearn"} & set(loaded) == set()
