"""Kass's CHAID: multiway splits on merged categories, chosen by chi-square tests."""

from functools import cache
from math import comb, factorial, log
from typing import Annotated, Any, Self

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.columns import Table
from tsmon.tables.base import TableClassifier, Within
from tsmon.tables.prepare.cuts import Bins, cross_count
from tsmon.tables.trees.merging import log_p_value, merge_alike
from tsmon.tables.trees.outline import Line, OutlinedTree, class_answer, cut_text, outline_of

# Merging compares all pairs of categories, so the rarest beyond this many start as one group.
_MAX_GROUPS = 30


@cache
def _groupings(values: int, groups: int, ordered: bool, floating: bool) -> int:
    """Bonferroni's multiplier: the ways to merge so many values into so many groups."""
    if not ordered:
        signed = ((-1) ** i * comb(groups, i) * (groups - i) ** values for i in range(groups))
        return int(sum(signed) // factorial(groups))
    if floating:
        return comb(values - 2, groups - 2) + groups * comb(values - 2, groups - 1)
    return comb(values - 1, groups - 1)


def _close_gaps(groups: list[list[int]], missing: int) -> list[list[int]]:
    """Give each ordered value that no row has to the group of the nearest one that some row has."""
    owners = {code: at for at, group in enumerate(groups) for code in group if code != missing}
    for code in set(range(missing)) - set(owners):
        groups[owners[min(owners, key=lambda other: abs(other - code))]].append(code)
    return [sorted(group) for group in groups]


class ChaidClassifier(OutlinedTree, TableClassifier):
    """Kass's CHAID: a tree with multiway splits on merged categories, by chi-square tests.

    Ordered values merge only with their neighbours, and missing values with any group.

    Args:
        alpha_split: A node is split on the column with the least adjusted p-value, if under this.
        alpha_merge: A column's values are merged until all groups differ at this p-value.
        min_leaf: The fewest rows in a branch.
        max_depth: The most tests on the way to a leaf. None is no limit.
        bins: The number of intervals in which a numeric column starts, up to 30.

    Example:
        >>> model = ChaidClassifier().fit([["sun"], ["rain"]] * 9, ["walk", "stay"] * 9)
        >>> model.predict([["sun"]]).tolist()
        ['walk']
    """

    alpha_split: Annotated[float, Within(1e-300, 1)] = 0.05
    alpha_merge: Annotated[float, Within(1e-300, 1)] = 0.05
    min_leaf: int = 2
    max_depth: Annotated[int | None, Within(1, whole=True)] = None
    bins: Annotated[int, Within(2, _MAX_GROUPS)] = 10

    def fit(self, X: Table, y: Any) -> Self:
        matrix, labels, _ = self._training_rows(X, y)
        self.bins_ = Bins.learn(self.schema_, matrix, "frequency", self.bins, None)
        codes, n_classes = self.bins_.codes(matrix), len(self.declared_classes_)
        # For each inner node: its column, its first child, and the codes that lead to each child.
        self.splits_: dict[int, tuple[int, int, list[list[int]]]] = {}
        counts, nodes = [], [(np.arange(len(labels)), 0)]
        for node, (rows, depth) in enumerate(nodes):
            counts.append(np.bincount(labels[rows], minlength=n_classes))
            if counts[-1].max() == len(rows) or depth == self.max_depth:
                continue
            options = [
                self._merge(at, cross_count(codes[rows, at], labels[rows], (size + 1, n_classes)))
                for at, size in enumerate(self.bins_.sizes)
            ]
            column = int(np.argmin([log_p for log_p, _ in options]))
            log_p, groups = options[column]
            if log_p <= log(self.alpha_split):
                if self.schema_.columns[column].kind != "nominal":
                    groups = _close_gaps(groups, int(self.bins_.sizes[column]))
                self.splits_[node] = column, len(nodes), groups
                nodes += [(rows[np.isin(codes[rows, column], g)], depth + 1) for g in groups]
        self.counts_ = np.array(counts, dtype=np.float64)
        return self

    def _merge(self, at: int, table: Floats) -> tuple[float, list[list[int]]]:
        """The column's adjusted log p-value, and its groups of codes."""
        ordered, missing = self.schema_.columns[at].kind != "nominal", len(table) - 1
        present = np.flatnonzero(table.any(axis=1))
        groups = [[code] for code in present.tolist()]
        if len(groups) > _MAX_GROUPS:
            order = present if ordered else present[np.argsort(-table[present].sum(axis=1))]
            parts = np.array_split(order, _MAX_GROUPS if ordered else range(1, _MAX_GROUPS))
            groups = [sorted(part.tolist()) for part in parts]
        floating, counts = groups[-1] == [missing], np.array([table[g].sum(axis=0) for g in groups])
        limits = float(self.min_leaf), log(self.alpha_merge)
        owners, count = merge_alike(counts, ordered, floating, *limits)
        if count == 1:
            return np.inf, []
        merged: list[list[int]] = [[] for _ in range(count)]
        for owner, group in zip(owners.tolist(), groups, strict=True):
            merged[owner] = sorted(merged[owner] + group)
        ways = _groupings(len(groups), count, ordered, floating)
        return log_p_value(counts[:count]) + log(ways), merged

    def _class_weights(self, matrix: Floats) -> Floats:
        """A row with a value that a node never saw gets that node's answer."""
        codes, reached = self.bins_.codes(matrix), np.zeros(len(matrix), np.int64)
        pending: list[tuple[int, Ints]] = [(0, np.arange(len(matrix)))]
        while pending:
            node, rows = pending.pop()
            reached[rows] = node
            if node in self.splits_ and len(rows):
                column, first, groups = self.splits_[node]
                for child, group in enumerate(groups, first):
                    pending.append((child, rows[np.isin(codes[rows, column], group)]))
        return self.counts_[reached]

    def outline(self) -> list[Line]:
        def branches(node: int) -> Any:
            column, first, groups = self.splits_.get(node, (0, 0, []))
            return enumerate((self._test(column, at, groups) for at in range(len(groups))), first)

        names = self._class_names()
        return outline_of(branches, lambda node: class_answer(names, self.counts_[node]))

    def _test(self, column: int, at: int, groups: list[list[int]]) -> str:
        name, names = self.schema_.columns[column].name, self.bins_.names(self.schema_, column)
        known = [code for code in groups[at] if code < len(names) - 1]
        if column not in self.bins_.cuts or not known:
            return f"{name} = {' or '.join(names[code] for code in groups[at])}"
        cuts = [cut_text(self.schema_.columns[column], cut) for cut in self.bins_.cuts[column]]
        low = f"{cuts[known[0] - 1]} < " if known[0] else ""
        high = f" <= {cuts[known[-1]]}" if known[-1] < len(cuts) else ""
        test = f"{low}{name}{high}" if low or high else f"{name} is known"
        return test if known == groups[at] else f"{test} or missing"
