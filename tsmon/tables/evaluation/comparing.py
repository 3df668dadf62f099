"""Whether one model is really better than another, by paired t-tests."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from tsmon.patterns.rules import significance
from tsmon.tables.evaluation.predictions import Predictions


def paired_t_test(first: Predictions, second: Predictions, corrected: bool = True) -> float:
    """The two-sided p-value of the difference between two models, in accuracy or MSE.

    A single split is tested row by row.

    Args:
        first: One model's result from `evaluate_all`.
        second: Another's, on the same splits.
        corrected: Apply Nadeau and Bengio's correction. Without it the test finds differences too
            readily, since training sets overlap.

    Example:
        >>> from tsmon.tables import Plan, Problem, evaluate_all
        >>> problem = Problem.of(pd.DataFrame({"heat": range(20), "coat": [1] * 10 + [0] * 10}))
        >>> paired_t_test(*evaluate_all(problem, [Plan("zero_r"), Plan("naive_bayes")])) < 0.05
        True
    """
    gaps = first.fold_scores() - second.fold_scores()
    test_to_train = corrected * len(first.rows) / first.n_splits / first.trained_on
    if len(gaps) == 1:
        gaps, test_to_train = first.row_scores() - second.row_scores(), 0.0
    if len(gaps) < 2 or not gaps.any():
        return 1.0
    spread = np.sqrt(gaps.var(ddof=1) * (1 / len(gaps) + test_to_train))
    return float(2 * stats.t.sf(abs(gaps.mean()) / spread, len(gaps) - 1)) if spread else 0.0


def ranking(names: Sequence[str], outcomes: Sequence[Predictions]) -> pd.DataFrame:
    """A table of models, best first, each tested against the best.

    Args:
        names: A name for each model.
        outcomes: Their results from `evaluate_all`, in the same order.

    Returns:
        A row a model, with its measures, `plain p`, `p` and a `verdict`. `p` is corrected for
        overlapping training sets, and by Holm's rule for the number of tests.

    Example:
        >>> from tsmon.tables import Plan, Problem, evaluate_all
        >>> problem = Problem.of(pd.DataFrame({"heat": range(20), "coat": [1] * 10 + [0] * 10}))
        >>> names = ["zero_r", "naive_bayes"]
        >>> table = ranking(names, evaluate_all(problem, [Plan(name) for name in names]))
        >>> table[["method", "verdict"]].to_numpy().tolist()
        [['naive_bayes', 'best'], ['zero_r', 'worse']]
    """
    table = pd.DataFrame([outcome.measures() for outcome in outcomes])
    table.insert(0, "method", list(names))
    table = table.sort_values(outcomes[0].HEADLINE, ascending=not outcomes[0].RISES, kind="stable")
    best, *others = (outcomes[at] for at in table.index)
    tests = np.array([paired_t_test(best, other) for other in others])
    corrected = significance.corrected(tests, len(others), "holm")
    table["plain p"] = [np.nan, *(paired_t_test(best, other, False) for other in others)]
    table["p"] = [np.nan, *corrected]
    table["verdict"] = ["best", *("worse" if p < 0.05 else "not clearly worse" for p in corrected)]
    headline = table[best.HEADLINE].to_numpy()
    if (tied := np.isclose(headline, headline[0], rtol=1e-12, atol=0)).sum() > 1:
        table.loc[tied, "verdict"] = "tied for best"
    return table.reset_index(drop=True)
