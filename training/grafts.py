"""Stretches of real series with made-up faults of shape, as real ones of that kind are few."""

import zlib

import numpy as np
from scipy.ndimage import uniform_filter1d

from training.example import Example
from training.generator.draws import Draws

_LENGTH, _LEARNT, _FAULTS = 9000, 2000, 3
_PLAIN = 0.35  # the least change, in the series' deviations, that is asked to be found


def _reshape(draw, stretch, after):
    """Each keeps both ends where they were, so that no step gives it away."""
    line = np.linspace(stretch[0], stretch[-1], len(stretch))
    both, steps = np.r_[stretch, after], np.arange(len(stretch))
    changed = draw.pick(
        line,
        stretch[::-1],
        2 * stretch.mean() - stretch,
        line + (stretch - line) * draw.pick(draw.uniform(0.2, 0.6), draw.uniform(1.4, 2.5)),
        np.interp(
            steps * draw.pick(draw.uniform(0.3, 0.7), draw.uniform(1.4, 2)),
            np.arange(len(both)),
            both,
        ),
        uniform_filter1d(stretch, len(stretch) // 3 + 1),
        stretch + draw.normal(0, stretch.std() * draw.uniform(0.3, 0.8), len(stretch)),
    )
    return changed + line - np.linspace(changed[0], changed[-1], len(stretch))


def graft(example, seed):
    """From before the series' own incident, and in its fold."""
    draw = Draws(np.random.PCG64([zlib.crc32(example.name.encode()), seed]))
    clean = example.values[: example.windows[0, 0]]
    first = draw.integers(max(len(clean) - _LENGTH, 1))
    clean = clean[first : first + _LENGTH] * draw.pick(1, -1)
    values, windows, unjudged = clean.copy(), [], []
    for start in np.linspace(_LEARNT, _LENGTH, _FAULTS, endpoint=False).astype(int):
        start, length = start + draw.integers(1200), draw.length(12, 300)
        if start + 2 * length > len(clean):
            break
        rows = slice(start, start + length)
        changed = _reshape(draw, clean[rows], clean[rows.stop : rows.stop + length])
        if np.std(changed - clean[rows]) > _PLAIN * clean.std():
            values[rows] = changed
            windows.append((start, rows.stop + 40))
            unjudged.append((start, rows.stop + 100))
    times, windows = np.arange(len(values)), np.array(windows, int).reshape(-1, 2)
    name = f"{example.name}-{seed}"
    return Example("graft", name, times, values, windows, False, unjudged, fold=example.fold)
