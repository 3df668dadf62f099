"""Classes by which short shapes a series holds, wherever they lie in it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from tsmon.arrays import Floats, Ints
from tsmon.errors import InputError
from tsmon.series.checks import whole, window_size
from tsmon.series.collection import Collection
from tsmon.series.estimators import SeriesClassifier
from tsmon.series.forms.symbolic import SAX
from tsmon.series.jobs import Progress, run_pieces
from tsmon.series.preparation import znormalise

# A window with less than this share of its series' spread is flat.
_FLAT = 0.01
_WINDOWS = 8


class Word(NamedTuple):
    letters: str
    window: int
    channel: int
    weight: float


class BagOfWordsClassifier(SeriesClassifier):
    """Classifies series by the short shapes that they hold, wherever those lie.

    It is a ridge classifier on the tf-idf of sliding SAX words. A run of one word counts once, and
    a series shorter than a window has no words of that window.

    Args:
        window: One window length or several, in points. The default is eight lengths, from twice
            `size` to most of a series.
        size: The letters in a word, up to 13.
        alphabet: The number of different letters, from 2 to 26.
        n_jobs: The number of threads. The default is `NUMBA_NUM_THREADS`, or every core.

    Example:
        >>> X = [[0, 1, 2, 3, 4, 5], [5, 4, 3, 2, 1, 0]]
        >>> model = BagOfWordsClassifier(window=4, size=2).fit(X, ["up", "down"])
        >>> model.predict([[10, 20, 40, 50, 70]]).tolist()
        ['up']
    """

    window: int | Sequence[int] | None = None
    size: int = 6
    alphabet: int = 4

    def fit(self, X: Any, y: ArrayLike, *, progress: Progress = None) -> Self:
        series = self._training_series(X)
        labels, typical = self._learn_classes(y, len(series)), int(np.median(series.lengths))
        if len(self.classes_) < 2:
            raise InputError("Words can tell classes apart only if there is more than one class.")
        self._form = SAX(min(whole(self.size, "size", most=13), typical), self.alphabet)
        self._place_values = self._form.alphabet ** np.arange(self._form.size)
        self.windows_ = self._windows(typical, int(series.lengths.max()))
        self._bags = [(w, channel) for w in self.windows_ for channel in range(series.channels)]
        found = self._words(series, progress)
        self._vocabularies = [np.unique(codes) for _, codes in found]
        ridge = RidgeClassifier(alpha=0.1)
        self._model = make_pipeline(TfidfTransformer(sublinear_tf=True), ridge)
        self._model.fit(self._counts(found, len(series)), labels)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Each class's score; with two classes, the second's alone."""
        counts = self._new_counts(X, None)
        return np.asarray(self._model.decision_function(counts))

    def predict(self, X: Any, *, progress: Progress = None) -> NDArray[Any]:
        counts = self._new_counts(X, progress)
        return self.classes_[self._model.predict(counts)]  # type: ignore[no-any-return]

    def telling_words(self, most: int = 5) -> dict[Any, list[Word]]:
        """For each class, the words that speak most for it."""
        check_is_fitted(self)
        weights = np.atleast_2d(self._model[-1].coef_)
        weights = np.vstack([-weights, weights]) if len(self.classes_) == 2 else weights
        codes = np.concatenate(self._vocabularies)
        bags = np.repeat(self._bags, [len(words) for words in self._vocabularies], axis=0)

        def word(column: int, weight: float) -> Word:
            symbols = codes[column] // self._place_values % self._form.alphabet
            window, channel = bags[column].tolist()
            return Word(self._form.words(symbols)[0], window, channel, float(weight))

        return {
            label: [word(column, row[column]) for column in np.argsort(-row)[:most]]
            for label, row in zip(self.classes_.tolist(), weights, strict=True)
        }

    def _windows(self, typical: int, longest: int) -> list[int]:
        size = self._form.size
        if self.window is not None:
            return sorted({window_size(w, longest, size) for w in np.ravel(self.window).tolist()})
        widest = max(size, 0.9 * typical)
        lengths = np.geomspace(min(2 * size, max(size, widest / 3)), widest, _WINDOWS)
        return sorted(set(lengths.round().astype(int).tolist()))

    def _new_counts(self, X: Any, progress: Progress) -> Any:
        series = self._new_series(X)
        return self._counts(self._words(series, progress), len(series))

    def _words(self, series: Collection, progress: Progress) -> list[tuple[Ints, Ints]]:
        """For each window and channel, every word's series and code."""
        points = series.map(znormalise).values.reshape(-1, series.channels)
        owners = np.repeat(np.arange(len(series)), series.lengths)

        def slide(bag: tuple[int, int]) -> tuple[Ints, Ints]:
            window, channel = bag
            if window > len(points):
                return owners[:0], owners[:0]
            # All series slide as one, and the windows that span two are dropped.
            codes = self._form.sliding(points[:, channel], window, flat=_FLAT) @ self._place_values
            own = owners[: len(codes)]
            kept = own == owners[window - 1 :]
            kept[1:] &= (codes[1:] != codes[:-1]) | (own[1:] != own[:-1])
            return own[kept], codes[kept]

        return run_pieces(slide, self._bags, self.n_jobs, progress)

    def _counts(self, found: list[tuple[Ints, Ints]], count: int) -> Any:
        tables = []
        for (owners, codes), vocabulary in zip(found, self._vocabularies, strict=True):
            columns = np.searchsorted(vocabulary, codes).clip(max=len(vocabulary) - 1)
            known = vocabulary[columns] == codes
            cells = np.ones(known.sum()), (owners[known], columns[known])
            tables.append(sparse.csr_array(cells, shape=(count, len(vocabulary))))
        return sparse.hstack(tables, format="csr")
