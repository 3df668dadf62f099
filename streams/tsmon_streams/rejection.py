"""A message or a reading that was set aside. The store keeps it, with the reason."""

from dataclasses import dataclass
from typing import Literal

RejectionKind = Literal["undecodable", "future", "late", "duplicate", "refused", "failed"]


@dataclass(frozen=True, slots=True)
class Rejection:
    kind: RejectionKind
    reason: str
    place: str | None = None
    series: str | None = None
    time: int | None = None
    payload: bytes | None = None
