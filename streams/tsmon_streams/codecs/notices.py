"""What a decoder tells of its fields, once each: those not read, and units that nobody chose."""

from collections.abc import Hashable
from typing import Any

from tsmon.io import naming
from tsmon.io.cells.numbers import means_missing
from tsmon.io.fields import Fields

KIND = "fields"

_MOST_NOTICES = 100  # junk can bring new fields without end
_MOST_ENDINGS = 10_000


class FieldNotices:
    """They are added to `told`, each as a kind and a message."""

    def __init__(self, fields: Fields, told: list[tuple[str, str]] | None = None) -> None:
        self._fields, self._told = fields, [] if told is None else told
        self._subjects: set[Hashable] = set()
        self._endings: set[tuple[str, str]] = set()

    def tell(self, subject: Hashable, message: str) -> None:
        if subject not in self._subjects and len(self._subjects) <= _MOST_NOTICES:
            self._subjects.add(subject)
            if len(self._subjects) > _MOST_NOTICES:
                message = f"Only the first {_MOST_NOTICES} notices about fields are given."
            self._told.append((KIND, message))

    def left_out(self, field: str, why: str) -> None:
        self.tell(
            field,
            f"Field {field[:100]!r} is not read ({why}). Name it in fields.values to watch it, "
            "or in fields.ignore if it is not wanted.",
        )

    def no_reading(self, field: str, cell: Any) -> None:
        if field in self._subjects or cell is None:
            return
        if naming.is_truth(cell):
            self.left_out(field, "true or false, and no rule names it")
        elif not means_missing(str(cell)):
            self.tell(field, f"Field {field[:100]!r} is not read where it holds no number.")

    def read_text(self, field: str, cell: str) -> None:
        """Only a cell with a new ending can have a new unit."""
        if (ending := (field, cell.lstrip("0123456789+-., "))) not in self._endings:
            if len(self._endings) > _MOST_ENDINGS:
                self._endings.clear()
            self._endings.add(ending)
            if said := naming.unit_remark(field, cell, self._fields):
                self.tell((field, "unit"), f"{said}.")
