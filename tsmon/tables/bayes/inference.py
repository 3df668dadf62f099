"""Exact inference in a discrete network by variable elimination, for many rows at once."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from tsmon.arrays import Floats, Ints
from tsmon.errors import InputError

# Variables, and an array with an axis for the rows (perhaps of length 1) and one for each.
Factor = tuple[tuple[int, ...], Floats]

_BLOCK_ROWS = 512
MAX_JOINT_STATES = 200_000


def blocks(codes: Ints) -> Iterator[Ints]:
    """Rows in small blocks, with like patterns of unknowns together, since those cost least."""
    order = np.lexsort((codes < 0).T)
    for start in range(0, len(order), _BLOCK_ROWS):
        yield order[start : start + _BLOCK_ROWS]


def condition(network: Sequence[Factor], codes: Ints) -> list[Factor]:
    """The network's factors given these rows, over only the variables that some row lacks (-1).

    `network` holds each variable's family, itself last, and its table with no axis for rows.
    """
    unknown = codes.min(axis=0) < 0
    factors = []
    for family, table in network:
        free = tuple(variable for variable in family if unknown[variable])
        fixed = [variable for variable in family if not unknown[variable]]
        if free:
            arranged = table.transpose([family.index(variable) for variable in (*fixed, *free)])
            factors.append((free, arranged[tuple(codes[:, fixed].T)] if fixed else arranged[None]))
        if unknown[own := family[-1]]:
            seen = codes[:, [own]]
            factors.append(((own,), ((seen < 0) | (seen == np.arange(table.shape[-1]))) * 1.0))
    return factors


def posterior(factors: list[Factor], variable: int) -> Floats:
    """Each row's distribution of one variable."""
    return _eliminate(factors, last=variable)[-1][1]


def joint_posteriors(factors: list[Factor]) -> list[Factor]:
    """Each row's distributions of groups of variables, such that every factor lies within one."""
    done: list[Factor] = []
    for scope, joint in reversed(_eliminate(factors)):
        if others := scope[:-1]:
            given_others = joint / np.maximum(joint.sum(axis=-1, keepdims=True), 1e-300)
            joint = given_others * marginal(done, others)[..., None]
        done.append((scope, joint))
    return done


def marginal(joints: list[Factor], wanted: Sequence[int]) -> Floats:
    """The distribution of some variables, in their order, from the first joint that has them."""
    scope, joint = next(factor for factor in joints if set(wanted) <= set(factor[0]))
    kept = [0, *(1 + scope.index(variable) for variable in wanted)]
    others = [axis for axis in range(joint.ndim) if axis not in kept]
    return np.asarray(joint.transpose(*kept, *others).sum(axis=tuple(range(len(kept), joint.ndim))))


def _eliminate(factors: list[Factor], last: int = -1) -> list[Factor]:
    """Sum out the variables, cheapest first. Gives each step's product, with its variable last."""
    sizes = {
        v: size for scope, table in factors for v, size in zip(scope, table.shape[1:], strict=True)
    }
    neighbours: dict[int, set[int]] = {variable: set() for variable in sizes}
    for scope, _ in factors:
        for variable in scope:
            neighbours[variable].update(scope)
    steps = []
    while neighbours:
        gone = min(neighbours, key=lambda v: (v == last, prod(sizes[u] for u in neighbours[v])))
        others = tuple(sorted(neighbours.pop(gone) - {gone}))
        joint = _product([f for f in factors if gone in f[0]], (*others, gone), sizes)
        steps.append(((*others, gone), joint))
        factors = [*(f for f in factors if gone not in f[0]), (others, joint.sum(axis=-1))]
        for variable in others:
            neighbours[variable] = neighbours[variable].union(others) - {gone}
    return steps


def _product(factors: list[Factor], variables: Sequence[int], sizes: dict[int, int]) -> Floats:
    if prod(sizes[variable] for variable in variables) > MAX_JOINT_STATES:
        raise InputError(
            f"Summing out the unknown values takes over {MAX_JOINT_STATES:,} joint states a row. "
            "Allow fewer parents, or fill in the missing values first."
        )
    result = np.ones([1] * (len(variables) + 1))
    for scope, table in factors:
        axes = [0, *(1 + scope.index(v) for v in variables if v in scope)]
        shape = [len(table), *(sizes[v] if v in scope else 1 for v in variables)]
        result = result * table.transpose(axes).reshape(shape)
        result /= result.sum(axis=tuple(range(1, result.ndim)), keepdims=True)  # or it underflows
    return result
