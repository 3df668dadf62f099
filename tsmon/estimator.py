"""The base of the library's scikit-learn estimators."""

from dataclasses import dataclass
from inspect import get_annotations
from typing import Any, dataclass_transform

from sklearn.base import BaseEstimator


@dataclass_transform(eq_default=False)
class Estimator(BaseEstimator):
    """A subclass lists its parameters as a dataclass lists its fields."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if get_annotations(cls):
            dataclass(cls, eq=False, repr=False)
