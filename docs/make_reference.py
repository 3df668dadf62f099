"""Write the pages in docs/reference from the docstrings: make reference"""

import doctest
import inspect
import pkgutil
import re
import symtable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from griffe import Docstring

FOLDER = Path(__file__).parent / "reference"
_STYLE = {"warnings": False, "returns_multiple_items": False, "returns_named_value": False}
_NOTICE = "<!-- Written by `make reference` from the docstrings. Edit those. -->"
_INTRODUCTION = "Part of [the Python reference](../reference.md)."


@dataclass(frozen=True)
class Page:
    title: str
    packages: tuple[str, ...] = ()  # all that their stubs export
    names: tuple[str, ...] = ()  # and these
    all_methods: bool = True  # or only those with an example, where the rest serve the engine


PAGES = {
    "tsmon": Page(
        "Replay and monitor",
        ("tsmon",),
        (
            "tsmon.offline.analysis.result.Replay",
            "tsmon.alerts.alert.Alert",
            "tsmon.offline.tuning.tune",
            "tsmon.offline.comparison.compare",
            "tsmon.settings.load_settings",
            "tsmon.metric_names.split_name",
        ),
        all_methods=False,
    ),
    "io": Page("Reading and writing", ("tsmon.io",)),
    "evaluate": Page("Evaluating alerts and scores", ("tsmon.evaluate",)),
    "detect": Page("Detectors", ("tsmon.detect",), all_methods=False),
    "extending": Page(
        "Extension points",
        names=(
            "tsmon.batch.Batch",
            "tsmon.monitors.kind.Kind",
            "tsmon.monitors.overlay.Overlay",
            "tsmon.alerts.lifecycle.Lifecycle",
            "tsmon_streams.service.Service",
            "tsmon_streams.notify.channel.Channel",
            "tsmon_streams.sources.memory.MemorySource",
        ),
    ),
    "series": Page("Time series", ("tsmon.series",)),
    "tables": Page("Tables", ("tsmon.tables",)),
    "mining": Page(
        "Patterns, clusters, outliers and recommendations",
        ("tsmon.patterns", *(f"tsmon.tables.{of}" for of in ("cluster", "outliers", "recommend"))),
    ),
}


@cache
def public_names():
    """Each page's callables, by name. One that two packages export is on the later page."""
    found = {}
    for key, page in PAGES.items():
        exported = [f"{at}.{name}" for at in page.packages for name in import_module(at).__all__]
        for name in [*sorted(exported, key=str.lower), *page.names]:
            package, _, own = name.rpartition(".")
            if callable(thing := getattr(pkgutil.resolve_name(package), own)):
                found.pop(thing, None)
                found[thing] = key, name
    return {
        key: {name: thing for thing, (page, name) in found.items() if page == key} for key in PAGES
    }


def sections(thing):
    """Its own docstring's parts, such as "text", "parameters" and "example"."""
    found = {}
    docstring = Docstring(inspect.cleandoc(thing.__doc__ or ""))
    for part in docstring.parse("google", **_STYLE):
        if part.kind.value == "admonition":
            found[part.title.lower()] = part.value.contents
        elif part.kind.value == "text":
            found["text"] = f"{found.get('text', '')}\n\n{part.value}".strip()
        else:
            found[part.kind.value] = part.value
    return found


def _is_only_received(thing):
    """An error, or a result whose docstring lists attributes in place of parameters."""
    is_error = isinstance(thing, type) and issubclass(thing, Exception)
    return is_error or sections(thing).keys() & {"attributes", "parameters"} == {"attributes"}


def parameters(thing):
    if _is_only_received(thing):
        return []
    found = inspect.signature(thing).parameters.values()
    return [each.replace(annotation=each.empty) for each in found if each.name != "self"]


def meanings(thing):
    """What each parameter means, or None. A class may leave that to its bases."""
    said = {}
    for each in reversed(_own_classes(thing) if isinstance(thing, type) else [thing]):
        for entry in sections(each).get("parameters", ()):
            said[entry.name.lstrip("*")] = entry.description
    return {each.name: said.get(each.name) for each in parameters(thing)}


def methods(kind, page):
    """The public methods that have a docstring, in the order of their classes' text."""
    found = {}
    for base in reversed(_own_classes(kind)):
        for name in vars(base):
            member = getattr(base, name, None)
            is_method = inspect.isfunction(member) or inspect.ismethod(member)
            if is_method and _is_own(member) and member.__doc__ and not name.startswith("_"):
                found[name] = member
    return {
        name: method
        for name, method in found.items()
        if page.all_methods or ("example" in sections(method) and name in vars(kind))
    }


def _own_classes(kind):
    return list(filter(_is_own, kind.__mro__))


def _is_own(thing):
    """scikit-learn gives its subclasses bases and methods that are not this manual's to tell."""
    return thing.__module__.startswith("tsmon")


def _call(name, thing):
    # A function's address, as a default, would differ from run to run.
    return re.sub(
        r"<function (\w+) at \w+>", r"\1", f"{name}{inspect.Signature(parameters(thing))}"
    )


def _line(text):
    return " ".join(text.split())


def _imports(example, thing):
    """A doctest sees its module's names. A reader who copies it has to import them."""
    source = "".join(each.source for each in doctest.DocTestParser().get_examples(example))
    top = symtable.symtable(source, "example", "exec")
    own = {one.get_name() for one in top.get_symbols() if one.is_local()}
    module = inspect.getmodule(thing)
    public = {id(one): name for page in public_names().values() for name, one in page.items()}
    for name in sorted(_globals(top).difference(own).intersection(vars(module))):
        found = vars(module)[name]
        if inspect.ismodule(found):
            yield f"import {found.__name__} as {name}".replace(f"{name} as {name}", name)
        else:
            home = public.get(id(found), "").rpartition(".")[0]
            yield f"from {home or getattr(found, '__module__', module.__name__)} import {name}"


def _globals(scope):
    names = {one.get_name() for one in scope.get_symbols() if one.is_global()}
    return names.union(*map(_globals, scope.get_children()))


def _entry(name, thing, level):
    parts = sections(thing)
    yield f"{'#' * level} {name}"
    if not _is_only_received(thing):
        yield f"`{_call(name.rpartition('.')[2], thing)}`"
    yield parts.get("text", "")
    yield "\n".join(f"- `{key}`: {_line(text)}" for key, text in meanings(thing).items() if text)
    if attributes := parts.get("attributes"):
        yield "Attributes:"
        yield "\n".join(f"- `{each.name}`: {_line(each.description)}" for each in attributes)
    for each in parts.get("returns", ()):
        # Words before a colon are parsed as a type, which these docstrings never give.
        yield f"Returns: {_line(': '.join(filter(None, [each.annotation, each.description])))}"
    for each in parts.get("raises", ()):
        yield f"Raises `{each.annotation}`: {_line(each.description)}"
    if example := parts.get("example"):
        imports = "".join(f">>> {line}\n" for line in _imports(example, thing))
        yield f"```pycon\n{imports}{example.replace('<BLANKLINE>', '')}\n```"


def _methods(name, kind, page):
    """A method with an example has a section, and any other an item in a list."""
    found, items = methods(kind, page), []
    for key, method in found.items():
        if "example" not in (parts := sections(method)):
            items.append(f"- `{_call(key, method)}`: {_line(parts.get('text', ''))}")
            items += [f"  - `{n}`: {_line(text)}" for n, text in meanings(method).items() if text]
    yield from ["Methods:", "\n".join(items)] if items else []
    for key, method in found.items():
        if "example" in sections(method):
            yield from _entry(f"{name}.{key}", method, 3)


def _page(page, things):
    links = (f"[{name.rpartition('.')[2]}](#{name.replace('.', '').lower()})" for name in things)
    parts = [f"# {page.title}", _NOTICE, _INTRODUCTION, " · ".join(links)]
    for name, thing in things.items():
        parts += _entry(name, thing, 2)
        parts += _methods(name, thing, page) if isinstance(thing, type) else []
    return "\n\n".join(filter(None, parts)) + "\n"


def pages():
    """The text of each page, by its path."""
    return {FOLDER / f"{key}.md": _page(PAGES[key], own) for key, own in public_names().items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
