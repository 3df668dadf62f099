"""Slow, obvious versions of the time-series algorithms."""

import math

import numpy as np
from scipy.stats import norm


def znormalise(x):
    x = np.asarray(x, float)
    return np.zeros(len(x)) if np.ptp(x) == 0 else (x - x.mean()) / x.std()


def windows(x, window):
    return [x[start : start + window] for start in range(len(x) - window + 1)]


def paa(x, segments):
    return np.repeat(x, segments).reshape(segments, -1).mean(axis=1)


def sax(x, segments, alphabet):
    breakpoints = norm.ppf(np.arange(1, alphabet) / alphabet)
    return np.digitize(paa(znormalise(x), segments).round(11), breakpoints)


def dtw_path(a, b, radius=None):
    a, b = (np.asarray(x, float).reshape(len(x), -1) for x in (a, b))
    n, m = len(a), len(b)
    radius = max(n, m) if radius is None else radius
    table = np.full((n + 1, m + 1), np.inf)
    table[0, 0] = 0
    costs = ((a[:, None] - b[None]) ** 2).sum(axis=2)
    for i in range(n):
        for j in range(max(0, i - radius - max(0, n - m)), min(m, i + radius + max(0, m - n) + 1)):
            table[i + 1, j + 1] = costs[i, j] + min(table[i, j], table[i, j + 1], table[i + 1, j])
    path, (i, j) = [], (n, m)
    while (i, j) != (0, 0):
        path.append([i - 1, j - 1])
        i, j = min([(i - 1, j - 1), (i - 1, j), (i, j - 1)], key=lambda cell: table[cell])
    return path[::-1], math.sqrt(table[n, m])


def dtw(a, b, radius=None):
    return dtw_path(a, b, radius)[1]


def shape_based_distance(a, b):
    a, b = znormalise(a), znormalise(b)
    return 1 - np.correlate(a, b, "full").max() / (np.linalg.norm(a) * np.linalg.norm(b))


def edit_distance(a, b):
    if not len(a) or not len(b):
        return len(a) + len(b)
    return min(
        edit_distance(a[1:], b) + 1,
        edit_distance(a, b[1:]) + 1,
        edit_distance(a[1:], b[1:]) + (a[0] != b[0]),
    )


def window_distances(x, y, window):
    """Z-normalised distances from each window of x to each of y. Infinite at a missing value."""
    first, second = (np.array([znormalise(w) for w in windows(s, window)]) for s in (x, y))
    table = np.array([np.linalg.norm(second - shape, axis=1) for shape in first])
    return np.where(np.isnan(table), np.inf, table)


def self_distances(x, window):
    table = window_distances(x, x, window)
    i, j = np.indices(table.shape)
    return np.where(abs(i - j) <= math.ceil(window / 4), np.inf, table)


def best_apart(distances, k, apart):
    chosen = []
    for start in np.argsort(distances, kind="stable"):
        if np.isfinite(distances[start]) and all(abs(start - c) >= apart for c in chosen):
            chosen.append(start)
    return chosen[:k]


def barycentre_step(centre, members, radius=None):
    matched = [[] for _ in centre]
    for member in members:
        for i, j in dtw_path(centre, member, radius)[0]:
            matched[i].append(member[j])
    return np.array([np.mean(values, axis=0) for values in matched])
