"""Units written inside cells. A dashboard rescales them row by row, as in 900 ms and 1.2 s."""

from collections.abc import Mapping
from functools import lru_cache

_PREFIXES = {"n": 1e-9, "µ": 1e-6, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 1e-2, "": 1.0, "h": 1e2}
_PREFIXES |= {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_PREFIXES |= {f"{letter}i": 1024.0 ** (power + 1) for power, letter in enumerate("KMGTP")}
_PREFIXED = "B b B/s b/s bps bit/s W Wh VA var V A Ah Hz Pa bar g m L l J N Ω ops/s req/s p/s"
_SECONDS = {"ns": 1e-9, "µs": 1e-6, "μs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1.0, "sec": 1.0}
_SECONDS |= {"min": 60.0, "mins": 60.0, "h": 3600.0, "hour": 3600.0, "hours": 3600.0}
_SECONDS |= {"day": 86400.0, "days": 86400.0, "week": 604800.0, "weeks": 604800.0}
_COUNTS = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "G": 1e9, "Bil": 1e9, "Tri": 1e12}
_PLAIN = (
    "% ‰ %RH %H ° °C °F ℃ ℉ C F degC degF dB dBm psi rpm ppm ppb lx lux m/s km/h mph m³ m3 m³/h "
    "m3/h L/min l/min µg/m³ W/m² mmHg inHg $ € £ ¥ ₹ USD EUR GBP CHF"
)

# Each unit's quantity, and its size in that quantity.
KNOWN: dict[str, tuple[str, float]] = {
    **{p + base: (base, size) for base in _PREFIXED.split() for p, size in _PREFIXES.items()},
    **{unit: (unit, 1.0) for unit in _PLAIN.split()},
    **{unit: ("s", size) for unit, size in _SECONDS.items()},
    **{unit: ("", size) for unit, size in _COUNTS.items()},
}


@lru_cache(256)
def factors(*units: str, every: bool = False) -> Mapping[str, float]:
    """What to multiply by to reach the first of `units` that is of the same quantity.

    With `every`, the other quantities go to their unit with no prefix.

    >>> factors("ms")["s"], factors("hPa")["hPa"], factors("ms", every=True)["kW"]
    (1000.0, 1.0, 1000.0)
    """
    kept = {kind: 1.0 for kind, _ in KNOWN.values() if every}
    kept |= dict(KNOWN.get(unit, (unit, 1.0)) for unit in reversed(units or [""]))
    related = {unit: size / kept[kind] for unit, (kind, size) in KNOWN.items() if kind in kept}
    return dict.fromkeys(units, 1.0) | related | {"": 1.0}
