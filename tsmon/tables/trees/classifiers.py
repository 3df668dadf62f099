"""Classification trees from the one builder: with any criterion, as C4.5, and as ID3."""

from typing import Annotated, Any, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from tsmon.arrays import Bools, Floats, Ints, as_floats
from tsmon.columns import Table
from tsmon.errors import check_choice
from tsmon.tables.base import OneOf, TableClassifier, Within
from tsmon.tables.trees.builder import grow
from tsmon.tables.trees.criteria import CRITERIA, EPSILON
from tsmon.tables.trees.outline import Line, OutlinedTree, class_answer, outline_of, threshold_tests
from tsmon.tables.trees.pruning import collapse, prune_by_holdout, prune_pessimistically
from tsmon.tables.trees.routing import class_shares


class TreeClassifier(OutlinedTree, TableClassifier):
    """A decision tree with a branch for each category, and two for a numeric column.

    Args:
        criterion: "gain_ratio", "entropy", "gini", "dkm", "mantaras", "power_divergence" or "mpi".
        pruning: "pessimistic", "reduced_error" or "none".
        confidence: The confidence level of pessimistic pruning, up to 0.5. A lower one prunes more.
        subtree_raising: Let pessimistic pruning replace a node by its largest branch.
        min_leaf: At least two branches of each split hold this many rows.
        max_depth: The most tests on the way to a leaf. None is no limit.
        power: The power, for "power_divergence".
        holdout: The share of the rows that reduced-error pruning keeps to test on.
        random_state: The seed that picks those rows.

    Example:
        >>> model = TreeClassifier("gini").fit([["sun"], ["rain"]] * 3, ["walk", "stay"] * 3)
        >>> model.get_n_leaves(), model.predict([["sun"]]).tolist()
        (2, ['walk'])
    """

    criterion: Annotated[str, OneOf(CRITERIA)] = "gain_ratio"
    pruning: str | None = "pessimistic"
    confidence: Annotated[float, Within(1e-9, 0.5)] = 0.25
    subtree_raising: bool = True
    min_leaf: Annotated[float, Within(0.001)] = 2
    max_depth: Annotated[int | None, Within(1)] = None
    power: Annotated[float, Within(-0.99, 10)] = 2 / 3
    holdout: Annotated[float, Within(0.01, 0.9)] = 1 / 3
    random_state: Any = None

    def fit(self, X: Table, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(TreeClassifier(**self.get_params()), X, y, sample_weight)

    def _fit(self, options: "TreeClassifier", X: Table, y: Any, sample_weight: Any) -> Self:
        check_choice("pruning", self.pruning or "none", ("pessimistic", "reduced_error", "none"))
        matrix, labels, weights = self._training_rows(X, y, sample_weight)
        columns = as_floats(matrix.T)
        if options.pruning == "reduced_error":
            held = options._held_out(labels)
            holdout = as_floats(columns[:, held]), labels[held], weights[held]
            columns, labels, weights = as_floats(columns[:, ~held]), labels[~held], weights[~held]
        rule = CRITERIA.index(options.criterion), float(options.power), float(options.min_leaf)
        n_classes, depth = len(self.declared_classes_), options.max_depth or np.inf
        tree = grow(columns, self.schema_.sizes, labels, weights, n_classes, rule, depth)
        collapse(tree)
        if options.pruning == "pessimistic":
            settings = float(options.confidence), options.subtree_raising
            prune_pessimistically(tree, columns, labels, weights, *settings)
        elif options.pruning == "reduced_error" and held.any():
            prune_by_holdout(tree, *holdout)
        self.tree_ = tree.compact()
        return self

    def _held_out(self, labels: Ints) -> Bools:
        """The same share of each class."""
        shuffled = check_random_state(self.random_state).permutation(len(labels))
        order = shuffled[np.argsort(labels[shuffled], kind="stable")]
        held = np.empty(len(labels), np.bool_)
        held[order] = np.diff(np.floor(np.arange(len(labels) + 1) * self.holdout)) > 0
        return held

    def _class_weights(self, matrix: Floats) -> Floats:
        counts = as_floats(self.tree_.counts)
        shares = class_shares(as_floats(matrix.T), self.tree_.links, counts, counts.sum(axis=1))
        return shares.round(12)  # so that rounding decides no tie

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return int(np.count_nonzero(self.tree_.width == 0))

    def outline(self) -> list[Line]:
        check_is_fitted(self)
        tree, names = self.tree_, self._class_names()
        parents = np.concatenate([[0], np.repeat(np.arange(len(tree.width)), tree.width)])

        def branches(node: int) -> Any:
            column = self.schema_.columns[tree.column[node]]
            if not tree.width[node]:
                return []
            tests = [f"{column.name} = {category}" for category in column.categories]
            tests = tests or threshold_tests(column, tree.threshold[node])
            return zip(tree.children(node), tests, strict=True)

        def answer(node: int) -> str:
            decider = node if tree.counts[node].sum() >= EPSILON else parents[node]
            return class_answer(names, tree.counts[node], tree.counts[decider].round(9).argmax())

        return outline_of(branches, answer)


class C45Classifier(TreeClassifier):
    """C4.5, release 8, with the defaults and the results of Weka's J48.

    Args:
        confidence: The confidence level of pessimistic pruning, up to 0.5. A lower one prunes more.
        min_leaf: At least two branches of each split hold this many rows.
        subtree_raising: Let pessimistic pruning replace a node by its largest branch.
        pruning: "pessimistic", "reduced_error" (on a third of the rows) or "none".
        max_depth: The most tests on the way to a leaf. None is no limit.
        random_state: The seed that picks the rows for reduced-error pruning.

    Example:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"sky": ["sun", "rain"] * 4, "heat": range(8)})
        >>> print(C45Classifier().fit(table, ["walk", "stay"] * 4).describe())
        sky = rain: stay (4)
        sky = sun: walk (4)
        <BLANKLINE>
        Leaves: 2. Nodes: 3.
    """

    def __init__(
        self,
        confidence: float = 0.25,
        min_leaf: float = 2,
        subtree_raising: bool = True,
        pruning: str | None = "pessimistic",
        max_depth: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.confidence = confidence
        self.min_leaf = min_leaf
        self.subtree_raising = subtree_raising
        self.pruning = pruning
        self.max_depth = max_depth
        self.random_state = random_state


class ID3Classifier(TreeClassifier):
    """ID3: a tree by information gain, with no pruning.

    Numbers and missing values are handled as in C4.5.

    Args:
        max_depth: The most tests on the way to a leaf. None is no limit.

    Example:
        >>> ID3Classifier().fit([["sun"], ["rain"]], ["walk", "stay"]).predict([["sun"]]).tolist()
        ['walk']
    """

    def __init__(self, max_depth: int | None = None) -> None:
        self.max_depth = max_depth

    def fit(self, X: Table, y: Any, sample_weight: Any = None) -> Self:
        options = TreeClassifier("entropy", "none", min_leaf=1, max_depth=self.max_depth)
        return self._fit(options, X, y, sample_weight)
