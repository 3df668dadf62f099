"""Text columns as word vectors, by scikit-learn's TfidfVectorizer."""

from typing import Annotated, Any, Literal, Self

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from tsmon.columns import Table, label, require_columns
from tsmon.errors import InputError
from tsmon.tables.base import Count, TableTransformer, Within, as_names
from tsmon.tables.problem import is_prose


class WordVectors(TableTransformer):
    """Replaces a text column by a numeric column for each word, such as `review:good`.

    Args:
        columns: The text columns. The default is each one with three or more words a cell.
        max_words: How many of each column's commonest words to keep, up to 20,000.
        weighting: "tfidf", "counts" or "binary".
        phrases: The most words in a row to count as one: 2 adds pairs of words.
        stop_words: "english" or a list, to drop words that say little.

    Example:
        >>> notes = pd.DataFrame({"note": ["pump is loud", "pump is dry"]})
        >>> WordVectors(weighting="counts").fit_transform(notes)["note:loud"].tolist()
        [1.0, 0.0]
    """

    columns: Any = None
    max_words: Annotated[int, Within(1, 20_000, whole=True)] = 1000
    weighting: Literal["tfidf", "counts", "binary"] = "tfidf"
    phrases: Count = 1
    stop_words: Any = None

    def fit(self, X: Table, y: Any = None) -> Self:
        frame = self._learn_schema(X).select(X)
        prose = [name for name, values in frame.items() if is_prose(values)]
        require_columns(frame, names := prose if self.columns is None else as_names(self.columns))
        if not names and not self.schema_.numeric.all():
            raise InputError(
                "No column has three words a cell. Name one, as in words(columns=note)."
            )
        weighed = self.weighting == "tfidf"
        self.vectorisers_ = {
            name: TfidfVectorizer(
                max_features=self.max_words,
                ngram_range=(1, self.phrases),
                stop_words=self.stop_words,
                binary=self.weighting == "binary",
                use_idf=weighed,
                norm="l2" if weighed else None,
            ).fit(_texts(frame[name]))
            for name in names
        }
        return self

    def _change(self, frame: pd.DataFrame) -> pd.DataFrame:
        parts = [frame.drop(columns=list(self.vectorisers_))]
        for name, vectoriser in self.vectorisers_.items():
            words = [f"{name}:{word}" for word in vectoriser.get_feature_names_out()]
            weights = vectoriser.transform(_texts(frame[name])).toarray()
            parts.append(pd.DataFrame(weights, frame.index, words, copy=False))
        return pd.concat(parts, axis=1)


def _texts(values: pd.Series) -> list[str]:
    return ["" if pd.isna(cell) else label(cell) for cell in values]
