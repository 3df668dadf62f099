"""A discrete Bayesian network as a classifier."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from math import prod
from typing import Annotated, Any, Self

import numpy as np
from sklearn.utils import check_random_state

from tsmon.arrays import Floats, Ints
from tsmon.columns import Table
from tsmon.errors import InputError, check_choice, suggest
from tsmon.tables.base import OneOf, TableClassifier, Within, check_range
from tsmon.tables.bayes.inference import blocks, condition, joint_posteriors, marginal, posterior
from tsmon.tables.bayes.structure import (
    MAX_TABLE_CELLS,
    family_counts,
    greedy_search,
    tree_augmented,
)
from tsmon.tables.prepare.cuts import METHODS, Bins


class BayesianNetworkClassifier(TableClassifier):
    """A discrete Bayesian network as a classifier. Missing values are summed out exactly.

    Args:
        structure: "naive", "tan", "search", or a mapping {child: [parents]}. In a mapping, the
            target goes by its own name or by "class", and a variable not listed has no parents.
        hidden: The names of unobserved variables, mapped to their numbers of states. Unless the
            structure is given, each is a child of the class and a parent of every column.
        max_parents: The most columns that "search" makes the parents of one column.
        alpha: The number at which each count starts.
        discretise: How numbers are cut into intervals: any `method` of `Discretiser`.
        bins: The number of intervals, for "width" and "frequency".
        em_steps: The most rounds of EM, which fits the hidden variables.
        random_state: The seed of the hidden variables' first values.

    Example:
        >>> model = BayesianNetworkClassifier().fit([["sun"], ["rain"]] * 3, ["walk", "stay"] * 3)
        >>> model.predict([["rain"]]).tolist()
        ['stay']
    """

    structure: Any = "search"
    hidden: Mapping[str, int] | None = None
    max_parents: int = 2
    alpha: Annotated[float, Within(1e-9)] = 0.5
    discretise: Annotated[str, OneOf(METHODS)] = "mdl"
    bins: int = 5
    em_steps: int = 50
    random_state: Any = 0

    def fit(self, X: Table, y: Any) -> Self:
        hidden = self.hidden or {}
        if not isinstance(hidden, Mapping):
            raise InputError("hidden maps names to numbers of states, such as {cause: 3}.")
        for name, states in hidden.items():
            check_range(f"The number of states of {name!r}", states, 2, 1000)
        matrix, labels, _ = self._training_rows(X, y)
        self.bins_ = Bins.learn(self.schema_, matrix, self.discretise, self.bins, labels)
        self.names_ = [*self.schema_.names, str(getattr(y, "name", None) or "class"), *hidden]
        sizes = [*self.bins_.sizes.tolist(), len(self.declared_classes_), *hidden.values()]
        codes = self._codes(matrix, labels)
        families = [(*parents, child) for child, parents in enumerate(self._parents(codes, sizes))]
        for family in families:
            if prod(sizes[variable] for variable in family) > MAX_TABLE_CELLS:
                name = self.names_[family[-1]]
                raise InputError(f"{name!r} and its parents have too many combinations of values.")
        guessed = codes.copy()
        random = check_random_state(self.random_state)
        for variable in range(self.n_features_in_ + 1, len(sizes)):
            guessed[:, variable] = random.randint(sizes[variable], size=len(codes))
        self.network_ = [(f, self._shares(family_counts(guessed, f, sizes))) for f in families]
        for _ in range(self.em_steps if hidden else 0):
            if self._improve(codes) < 1e-5:
                break
        return self

    def _codes(self, matrix: Floats, labels: Any) -> Ints:
        """The columns, the class and the hidden variables, with -1 for what is unknown."""
        codes = np.full((len(matrix), len(self.names_)), -1)
        codes[:, : matrix.shape[1]] = np.where(np.isnan(matrix), -1, self.bins_.codes(matrix))
        codes[:, matrix.shape[1]] = labels
        return codes

    def _parents(self, codes: Ints, sizes: list[int]) -> list[list[int]]:
        if isinstance(self.structure, Mapping):
            return self._given_parents()
        check_choice("structure", self.structure, ("naive", "tan", "search"))
        target = self.n_features_in_
        observed = codes[:, : target + 1], sizes[: target + 1]
        if self.structure == "tan":
            parents = tree_augmented(*observed)
        else:
            parents = greedy_search(
                *observed, self.max_parents if self.structure == "search" else 0
            )
        shared = list(range(target, len(sizes)))
        return [*([*shared, *own] for own in parents), [], *([target] for _ in shared[1:])]

    def _given_parents(self) -> list[list[int]]:
        numbers = {"class": self.n_features_in_} | {name: at for at, name in enumerate(self.names_)}
        parents: list[list[int]] = [[] for _ in self.names_]
        for child, names in self.structure.items():
            names = [names] if isinstance(names, str) else names
            for name in (child, *names):
                if name not in numbers:
                    raise InputError(
                        f"The network has no variable {name!r}. {suggest(str(name), numbers)}"
                    )
            parents[numbers[child]] = sorted({numbers[name] for name in names})
        try:
            TopologicalSorter(dict(enumerate(parents))).prepare()
        except CycleError as error:
            cycle = " -> ".join(self.names_[variable] for variable in error.args[1])
            raise InputError(f"The structure has a cycle: {cycle}.") from error
        return parents

    def _shares(self, counts: Floats) -> Floats:
        return np.asarray((counts + self.alpha) / (counts + self.alpha).sum(axis=-1, keepdims=True))

    def _improve(self, codes: Ints) -> float:
        """One step of EM, and the largest change that it made."""
        expected = [np.zeros_like(table) for _, table in self.network_]
        for rows in blocks(codes):
            part = codes[rows]
            joints = joint_posteriors(condition(self.network_, part))
            unknown = part.min(axis=0) < 0
            for (family, _), counts in zip(self.network_, expected, strict=True):
                free = tuple(variable for variable in family if unknown[variable])
                fixed = [variable for variable in family if not unknown[variable]]
                arranged = counts.transpose([family.index(v) for v in (*fixed, *free)])[None]
                np.add.at(
                    arranged, (np.zeros_like(rows), *part[:, fixed].T), marginal(joints, free)
                )
        pairs = list(zip(self.network_, map(self._shares, expected), strict=True))
        self.network_ = [(family, new) for (family, _), new in pairs]
        return max(float(np.abs(new - old).max()) for (_, old), new in pairs)

    def _class_weights(self, matrix: Floats) -> Floats:
        codes = self._codes(matrix, -1)
        result = np.empty((len(matrix), len(self.declared_classes_)))
        for rows in blocks(codes):
            result[rows] = posterior(condition(self.network_, codes[rows]), self.n_features_in_)
        return result

    def describe(self) -> str:
        return "\n".join(
            f"{self.names_[child]} <- {', '.join(self.names_[v] for v in parents) or '(nothing)'}"
            for (*parents, child), _ in self.network_
        )
