"""Classification by association rules (CBA)."""

from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tsmon.arrays import Floats, Ints, as_ints
from tsmon.columns import Schema, Table
from tsmon.patterns.codes import offsets_of
from tsmon.patterns.inputs.baskets import Baskets
from tsmon.patterns.itemsets.bitsets import bitsets_of, count_rows
from tsmon.patterns.itemsets.mining import frequent_itemsets
from tsmon.tables.base import TableClassifier, Within
from tsmon.tables.prepare.discretise import Discretiser


class _Candidate(NamedTuple):
    confidence: float
    hits: int
    conditions: list[int]
    verdict: int


class AssociationRuleClassifier(TableClassifier):
    """CBA: an ordered list of association rules, in which the first that fits a row decides.

    Rules are mined for each class, and ranked by confidence. Each is kept if it gets right a row
    that no earlier rule took, and the list is cut where its training error is lowest. Numbers are
    put in ranges by entropy and MDL.

    Args:
        min_support: The least share of a class's rows that a rule for that class must fit.
        min_confidence: The least share of the rows that it fits which a rule must get right.
        max_conditions: The most conditions in a rule.

    Example:
        >>> model = AssociationRuleClassifier().fit([["sun"], ["rain"]] * 3, ["walk", "stay"] * 3)
        >>> model.predict([["rain"]]).tolist()
        ['stay']
    """

    min_support: Annotated[float, Within(0, 1)] = 0.05
    min_confidence: Annotated[float, Within(0, 1)] = 0.5
    max_conditions: Annotated[int, Within(1)] = 3

    def fit(self, X: Table, y: Any) -> Self:
        matrix, classes, _ = self._training_rows(X, y)
        self.discretiser_ = Discretiser(method="mdl").fit(self.schema_.decode(matrix), classes)
        self.ranges_ = Schema.learn(self._ranged(matrix))
        baskets = self._baskets(matrix)
        self._choose(self._candidates(baskets, classes), baskets, classes)
        return self

    def __str__(self) -> str:
        if not hasattr(self, "rules_"):
            return repr(self)
        items = [f"{c.name} = {value}" for c in self.ranges_.columns for value in c.categories]
        lines = []
        for rule, verdict, counts in zip(self.rules_, self.verdicts_, self.counts_, strict=True):
            start = f"if {' and '.join(items[code] for code in rule)} then" if rule else "otherwise"
            lines.append(
                f"{start} {self._class_names()[verdict]} ({counts[verdict]}/{counts.sum()})"
            )
        return "\n".join(lines)

    def _ranged(self, matrix: Floats) -> pd.DataFrame:
        return self.discretiser_.transform(self.schema_.decode(matrix))

    def _baskets(self, matrix: Floats) -> Baskets:
        starts = offsets_of(self.ranges_.sizes)
        codes = self.ranges_.encode(self._ranged(matrix)) + starts[:-1]
        known = ~np.isnan(codes)
        items: list[Any] = list(range(starts[-1]))
        return Baskets.from_pairs(known.nonzero()[0], as_ints(codes[known]), items, len(matrix))

    def _candidates(self, baskets: Baskets, classes: Ints) -> list[_Candidate]:
        bits, found = bitsets_of(baskets), []
        # A column that was left as one range says nothing.
        everywhere = np.flatnonzero(baskets.counts == len(baskets)).tolist()
        for verdict in np.unique(classes).tolist():
            itemsets = frequent_itemsets(
                baskets.keep_baskets(classes == verdict),
                self.min_support,
                max_length=self.max_conditions,
                excluding=everywhere,
            )
            for codes, hits in itemsets.levels.values():
                confidence = hits / count_rows(bits, codes)
                keep = confidence >= self.min_confidence
                columns = confidence[keep].tolist(), hits[keep].tolist(), codes[keep].tolist()
                found += [_Candidate(*rule, verdict) for rule in zip(*columns, strict=True)]
        return sorted(found, key=lambda rule: (-rule.confidence, -rule.hits, len(rule.conditions)))

    def _choose(self, candidates: list[_Candidate], baskets: Baskets, classes: Ints) -> None:
        """Sets of rows are Python integers, with a bit for each row."""
        holders = [int.from_bytes(row.tobytes(), "little") for row in bitsets_of(baskets)]
        remaining = [
            int.from_bytes(np.packbits(classes == code, bitorder="little").tobytes(), "little")
            for code in range(len(self.declared_classes_))
        ]
        rest = np.array([rows.bit_count() for rows in remaining])
        chosen, mistakes = [], 0
        fewest, length, default = rest.sum() - rest.max(), 0, rest
        for _, _, conditions, verdict in candidates:
            fits = -1
            for code in conditions:
                fits &= holders[code]
            if not fits & remaining[verdict]:
                continue
            taken = np.array([(fits & rows).bit_count() for rows in remaining])
            remaining, rest = [rows & ~fits for rows in remaining], rest - taken
            chosen.append((sorted(conditions), verdict, taken))
            mistakes += taken.sum() - taken[verdict]
            if (total := mistakes + rest.sum() - rest.max()) < fewest:
                fewest, length, default = total, len(chosen), rest
            if mistakes >= fewest:
                break
        verdict = int(default.argmax() if default.any() else np.bincount(classes).argmax())
        rules, verdicts, counts = zip(*chosen[:length], ([], verdict, default), strict=True)
        self.rules_, self.verdicts_, self.counts_ = list(rules), list(verdicts), np.array(counts)

    def _class_weights(self, matrix: Floats) -> Floats:
        bits = bitsets_of(self._baskets(matrix))
        deciding = np.full(len(matrix), len(self.rules_) - 1)
        for number in reversed(range(len(self.rules_) - 1)):
            fits = np.bitwise_and.reduce(bits[self.rules_[number]]).view(np.uint8)
            deciding[np.unpackbits(fits, count=len(matrix), bitorder="little") > 0] = number
        # Smoothed counts, raised where need be so that each rule's own class leads.
        weights = self.counts_ + 1.0
        weights[np.arange(len(weights)), self.verdicts_] = weights.max(axis=1) + 0.5
        return np.asarray(weights[deciding])
