"""Fitted models as files, with no pickle: a ZIP of a JSON manifest and a skops archive."""

import importlib
import io
import json
import zipfile
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from tsmon.columns import Column, Schema, Table
from tsmon.errors import InputError
from tsmon.io.column_format import READINGS, ColumnFormat, conformed, require_settled
from tsmon.io.formats.choice import is_file
from tsmon.io.table import open_table
from tsmon.io.writer import draft

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 4 << 30

# A file names each class by its path, so a class that moves needs a line here, from every path
# that it has had to the one it has now, and a new FORMAT_VERSION.
MOVED_CLASSES = {
    "tsmon.patterns.rule_classifier.AssociationRuleClassifier": (
        "tsmon.tables.rules.cba.AssociationRuleClassifier"
    ),
    "tsmon.tables.columns.Column": "tsmon.columns.Column",
    "tsmon.tables.columns.Schema": "tsmon.columns.Schema",
}

# Classes of these packages only hold data. Functions are trusted one by one.
_TRUSTED_PACKAGES = ("tsmon.tables.", "tsmon.columns.", "sklearn.", "imblearn.")
# In scikit-learn 1.8, the compiled losses give their module's name without its package.
_LOSSES, _BARE_LOSSES = "sklearn._loss._loss", "_loss"
_TRUSTED_NAMES = {
    "collections.OrderedDict",
    "functools.partial",  # in gradient boosting; the function inside is checked on its own
    "numpy.dtype",
    "sklearn.metrics._dist_metrics.newObj",
    "sklearn.neighbors._ball_tree.newObj",
    "sklearn.neighbors._kd_tree.newObj",
    "sklearn.utils.validation.check_array",
}


@dataclass
class SavedModel:
    """A fitted estimator with what is needed to use it on new tables, as `train` gives it.

    Args:
        estimator: The fitted scikit-learn estimator or pipeline.
        schema: Its input columns, and how each was read.
        targets: The names of the columns that it predicts.
        recipe: The task, method and steps that would refit it.

    Example:
        >>> from tsmon.tables import Plan, Problem, train
        >>> table = pd.DataFrame({"sky": ["sun", "rain"], "plan": ["walk", "stay"]})
        >>> train(Problem.of(table), Plan("naive_bayes")).recipe
        {'task': 'classify', 'method': 'naive_bayes', 'steps': []}
    """

    estimator: Any
    schema: Schema | None = None
    targets: list[str] = field(default_factory=list)
    recipe: dict[str, Any] = field(default_factory=dict)

    @property
    def formats(self) -> dict[str, ColumnFormat]:
        """How the columns that it uses were read, for `read_table(path, like=model.formats)`."""
        if not self.schema:
            return {}
        used = {*self.schema.names, *self.targets}
        known = dict.fromkeys(self.targets, READINGS) | self.schema.formats
        return {name: each for name, each in known.items() if name in used}


def new_rows(model: SavedModel, table: Table) -> Table:
    """A table or a file's path, as a table whose columns are read as the model's were."""
    if is_file(table):
        table = open_table(table, like=model.formats).frame
    if not isinstance(table, pd.DataFrame):
        return table
    require_settled(table, model.schema.names if model.schema else ())
    return conformed(table, model.formats)


def dump_model(model: Any) -> bytes:
    """A SavedModel, or a bare fitted estimator, as bytes."""
    import skops.io

    if not isinstance(model, SavedModel):
        model = SavedModel(model, _schema_of(model))
    manifest = {
        "format": FORMAT_VERSION,
        "scikit-learn": version("scikit-learn"),
        "schema": model.schema and asdict(model.schema),
        "targets": model.targets,
        "recipe": model.recipe,
    }
    with zipfile.ZipFile(io.BytesIO(skops.io.dumps(model.estimator))) as archive:
        packed = _with_current_paths(archive)
    _trusted_types(packed, "The model")  # refuse now what could not be opened later
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=1))
        archive.writestr("estimator.skops", packed)
    return content.getvalue()


def parse_model(content: bytes, place: str = "The model") -> SavedModel:
    import skops.io

    try:
        with _open_archive(content, place) as archive:
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] > FORMAT_VERSION:
                raise InputError(
                    f"{place} has format {manifest['format']}, and this tsmon reads up to "
                    f"{FORMAT_VERSION}. Upgrade tsmon."
                )
            packed = archive.read("estimator.skops")
        with _open_archive(packed, place) as archive:
            packed = _with_current_paths(archive)
        estimator = skops.io.loads(packed, trusted=_trusted_types(packed, place))
        if schema := manifest["schema"]:
            columns = [Column(**column) for column in schema.pop("columns")]
            schema = Schema(columns, **schema)
        return SavedModel(estimator, schema, manifest["targets"], manifest["recipe"])
    except InputError:
        raise
    except Exception as error:  # a damaged archive can fail in any of zipfile, json and skops
        raise InputError(f"{place} is not a tsmon model, or is damaged: {error}") from error


def save_model(model: Any, path: str | Path) -> None:
    """Write a model to a file, with no pickle. A failure leaves an older file as it was.

    Args:
        model: A `SavedModel`, or a fitted estimator.
        path: The file to write.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> from tsmon.tables import build
        >>> with TemporaryDirectory() as folder:
        ...     path = Path(folder, "plan.tsmon")
        ...     save_model(build("naive_bayes").fit([["sun"], ["rain"]], ["walk", "stay"]), path)
        ...     path.exists()
        True
    """
    with draft(path) as file:
        file.write(dump_model(model))


def load_model(path: str | Path) -> SavedModel:
    """Read a model from a file of this release or an earlier one.

    Code from outside tsmon, scikit-learn and imbalanced-learn is refused. Even so, load only files
    from people you trust, since compiled code trusts the arrays inside.

    Args:
        path: A file that `save_model` or `tsmon table train --save` wrote.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> from tsmon.tables import build
        >>> with TemporaryDirectory() as folder:
        ...     path = Path(folder, "plan.tsmon")
        ...     save_model(build("naive_bayes").fit([["sun"], ["rain"]], ["walk", "stay"]), path)
        ...     load_model(path).estimator.predict([["rain"]]).tolist()
        ['stay']
    """
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}.")
    return parse_model(Path(path).read_bytes(), str(path))


def _schema_of(estimator: Any) -> Schema | None:
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[0][1]
    return getattr(estimator, "schema_", None)


def _open_archive(content: bytes, place: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"{place} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB.")
    return archive


def _with_current_paths(archive: zipfile.ZipFile) -> bytes:
    """A skops archive, with each class under the full path that it has now."""

    def follow(node: dict[str, Any]) -> dict[str, Any]:
        module, name = node.get("__module__"), node.get("__class__")
        if module == _BARE_LOSSES:
            node["__module__"] = _LOSSES
        elif isinstance(module, str) and (path := MOVED_CLASSES.get(f"{module}.{name}")):
            node["__module__"], _, node["__class__"] = path.rpartition(".")
        return node

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as migrated:
        for member in archive.namelist():
            data = archive.read(member)
            if member == "schema.json":
                data = json.dumps(json.loads(data, object_hook=follow)).encode()
            migrated.writestr(member, data)
    return content.getvalue()


def _trusted_types(packed: bytes, place: str) -> list[str]:
    import skops.io

    names: list[str] = skops.io.get_untrusted_types(data=packed)
    if refused := [name for name in names if not _is_trusted(name)]:
        raise InputError(f"{place} holds code that tsmon does not load: {', '.join(refused)}.")
    return names


def _is_trusted(name: str) -> bool:
    if not name.startswith(_TRUSTED_PACKAGES) or name in _TRUSTED_NAMES:
        return name in _TRUSTED_NAMES
    module, _, attribute = name.rpartition(".")
    found = getattr(importlib.import_module(module), attribute, None)
    if not isinstance(found, type):
        return False
    return module == _LOSSES or f"{found.__module__}.".startswith(_TRUSTED_PACKAGES)
