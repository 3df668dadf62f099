"""Distances between many series, under any metric and representation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsmon.arrays import Floats, Ints
from tsmon.errors import InputError, check_choice
from tsmon.proximity.distances import Distances
from tsmon.series.checks import points
from tsmon.series.collection import Collection, unequal_lengths
from tsmon.series.distances.lane_warping import fill_columns
from tsmon.series.distances.shape_distance import best_shifts, spectra, transform_size, unit_shapes
from tsmon.series.forms.choice import Form, representation
from tsmon.series.forms.symbolic import SAX
from tsmon.series.jobs import PIECE_CELLS, Progress, run_pieces, slices
from tsmon.series.lanes import LANES
from tsmon.series.preparation import znormalise
from tsmon.threads import thread_count

METRICS = ("dtw", "euclidean", "znormalised", "sbd", "edit", "mindist")
_ON_WORDS = ("edit", "mindist")


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: str = "dtw",
    radius: float | None = None,
    *,
    representation: Form | str | None = None,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> Floats:
    """The distance from each of some series to each of some others.

    Args:
        X: The series: an array shaped (series, length) or (series, length, channels), or a list of
            series of any lengths.
        Y: The other series. The default is X itself.
        metric: "dtw", "euclidean", "znormalised", "sbd", "edit" or "mindist".
        radius: How far DTW may warp, in points, or as a share of the length if under 1. None is no
            limit.
        representation: A form such as `PAA(8)`, or its name, to measure in place of the raw series.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.
        progress: Called now and then with the share done, from 0 to 1.

    Returns:
        A table with a row for each series of X, and a column for each of Y.

    Example:
        >>> pairwise_distances([[0, 1, 0], [0, 0, 1, 0], [0, 4, 0]])[0].tolist()
        [0.0, 0.0, 3.0]
    """
    first = Collection.of(X)
    measure = Measure.for_series(first, metric, radius, representation, n_jobs)
    rows = measure.prepare(first)
    return measure.between(rows, rows if Y is None else measure.prepare(Y, "Y"), progress)


def shape_based_distance(a: ArrayLike, b: ArrayLike) -> float:
    """One less the best correlation at any shift: 0 for one shape, and 1 for unrelated ones.

    Args:
        a: A series shaped (length,) or (length, channels).
        b: Another, of any length.

    Example:
        >>> round(shape_based_distance([0, 1, -1, 0, 0], [5, 5, 8, 2, 5]), 6)
        0.0
    """
    first, second = Collection.of_tables([points(a, "a")]), Collection.of_tables([points(b, "b")])
    return float(pairwise_distances(first, second, "sbd")[0, 0])


def edit_distance(a: Any, b: Any) -> int:
    """The fewest insertions, deletions and changes that turn one SAX word into another.

    Args:
        a: A word, as text or as a row of symbols.
        b: Another, of any length.

    Example:
        >>> edit_distance("abcd", "bcda")
        2
    """
    from rapidfuzz.distance import Levenshtein

    def symbols(word: Any) -> list[int]:
        if isinstance(word, str):
            return [ord(letter) - ord("a") for letter in word]
        array = np.asarray(word)
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise InputError("A word is text or a row of whole numbers. SAX makes one of a series.")
        return list(array.tolist())

    return Levenshtein.distance(symbols(a), symbols(b))


@dataclass(frozen=True)
class Measure:
    """A metric with its settings. `prepare` series once, and then measure `between` them."""

    metric: str
    radius: float | None
    form: Form | None
    length: int  # of the series as given, which the distances of representations depend on
    channels: int
    n_jobs: int | None

    @classmethod
    def for_series(
        cls,
        series: Collection,
        metric: str,
        radius: float | None = None,
        form: Form | str | None = None,
        n_jobs: int | None = None,
    ) -> "Measure":
        check_choice("metric", metric, METRICS)
        if form is None and metric in _ON_WORDS:
            form = "sax"
        if isinstance(form, str):
            form = representation(form, min(16, int(series.lengths.min())))
        if not isinstance(form, Form | None):
            raise InputError(f"representation must be a name or a form such as PAA(8), not {form}.")
        if metric in _ON_WORDS and (not isinstance(form, SAX) or series.channels > 1):
            raise InputError(f"The {metric} metric needs SAX words of series with one channel.")
        series.radii(radius)  # refuses a bad radius now, whatever the metric
        radius = radius if metric == "dtw" else 0
        return cls(metric, radius, form, int(series.lengths.max()), series.channels, n_jobs)

    def prepare(self, batch: Any, name: str = "X") -> Collection:
        series = Collection.of(batch, name)
        if series.channels != self.channels:
            raise InputError(f"{name} has {series.channels} channels, not {self.channels}.")
        # Segments stretch to any length, but Fourier and wavelet coefficients grow with it.
        stretches = self.form is not None and self.form.fits_any_length
        if not stretches and (self.form or self.metric in ("euclidean", "znormalised")):
            lengths = np.append(series.lengths, self.length)
            if lengths.min() != lengths.max():
                raise unequal_lengths(str(self.form or "Euclidean distance"), lengths)
        if self.metric == "znormalised":
            series = series.map(znormalise)
        if self.form is not None:
            series = series.map(self._coordinates)
        return unit_shapes(series) if self.metric == "sbd" else series

    def _coordinates(self, values: Floats) -> Any:
        assert self.form is not None
        codes: Any = self.form.transform(values)
        return codes if self.metric in _ON_WORDS else self.form.embed(codes, self.length)

    def among(self, series: Collection, progress: Progress = None) -> Distances:
        """Distances on demand between prepared series."""

        def distances(rows: Ints, columns: Ints) -> Floats:
            first = series.take(rows)
            second = first if np.array_equal(rows, columns) else series.take(columns)
            return self.between(first, second, progress)

        return distances

    def between(self, rows: Collection, columns: Collection, progress: Progress = None) -> Floats:
        """Passing one collection twice halves the work."""
        if len(columns) < len(rows):  # the wider side is the one done many at a time
            return np.ascontiguousarray(self.between(columns, rows, progress).T)
        if self.metric == "edit":
            return self._edits(rows, columns)
        out = np.empty((len(rows), len(columns)))
        if self.metric == "sbd":
            self._by_rows(_shape_distances(rows, columns), rows is columns, out, progress)
        elif self.metric == "mindist":
            self._by_rows(self._mindists(rows, columns), rows is columns, out, progress)
        else:
            self._warp(rows, columns, out, progress)
        return out

    def _warp(self, rows: Collection, columns: Collection, out: Floats, progress: Progress) -> None:
        row_radii, radii = rows.radii(self.radius), columns.radii(self.radius)
        lengths, longest = columns.lengths, int(rows.lengths.max())
        shortest = int(rows.lengths.min())
        order, by_length = (np.argsort(side.lengths, kind="stable") for side in (rows, columns))
        pieces: list[list[tuple[Ints, Ints]]] = []
        load = PIECE_CELLS
        for first in range(0, len(columns), LANES):
            members = by_length[first : first + LANES]
            wanted = order[: first + LANES] if rows is columns else order
            length, radius = int(lengths[members[-1]]), int(radii[members[-1]])
            widening = max(longest, length) - min(shortest, length)
            cells = LANES * longest * min(length, 2 * radius + widening + 1)
            for part in slices(len(wanted), cells):
                if load >= PIECE_CELLS // 2:
                    pieces.append([])
                    load = 0
                pieces[-1].append((wanted[part], members))
                load += cells * len(wanted[part])

        def fill(piece: list[tuple[Ints, Ints]]) -> None:
            for numbers, members in piece:
                first, second = (rows.values, rows.starts), (columns.values, columns.starts)
                table = fill_columns(
                    *first, row_radii, numbers, *second, radii, members, self.channels
                )
                out[numbers[:, None], members] = table
                if rows is columns:
                    out[members[:, None], numbers] = table.T

        run_pieces(fill, pieces, self.n_jobs, progress)

    def _by_rows(
        self, row: Callable[[int, int], Floats], symmetric: bool, out: Floats, progress: Progress
    ) -> None:
        """Fill a table from `row(i, first column)`."""

        def fill(part: slice) -> None:
            for i in range(part.start, part.stop):
                if symmetric:
                    out[i, i:] = out[i:, i] = row(i, i)
                    out[i, i] = 0.0
                else:
                    out[i] = row(i, 0)

        run_pieces(fill, slices(len(out), 16 * self.length * out.shape[1]), self.n_jobs, progress)

    def _mindists(self, rows: Collection, columns: Collection) -> Callable[[int, int], Floats]:
        form, first, second = self.form, _symbols(rows), _symbols(columns)
        assert isinstance(form, SAX)
        return lambda i, start: form.lower_bound(first[i], second[start:], self.length)

    def _edits(self, rows: Collection, columns: Collection) -> Floats:
        from rapidfuzz.distance import Levenshtein
        from rapidfuzz.process import cdist

        assert isinstance(self.form, SAX)
        first, second = self.form.words(_symbols(rows)), self.form.words(_symbols(columns))
        workers = thread_count(self.n_jobs)
        return cdist(first, second, scorer=Levenshtein.distance, workers=workers).astype(float)


def _symbols(words: Collection) -> Ints:
    return words.values.reshape(len(words), -1).astype(np.int64)


def _shape_distances(rows: Collection, columns: Collection) -> Callable[[int, int], Floats]:
    size = transform_size(int(rows.lengths.max()), int(columns.lengths.max()))
    second = spectra(columns, size)
    first = second if rows is columns else spectra(rows, size)
    return lambda i, start: best_shifts(first[i], second[start:])[0]
