"""Frequent rooted subtrees, grown one node at a time along their rightmost path."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from tsmon.errors import InputError
from tsmon.patterns.limits import ITEMS_PER_RESULT, at_least, least_count, stop_at_limit

TREE_LIMIT = 200_000
_MOST_MATCHED_NODES = 10_000_000  # held at once
_ADVICE = "Raise the minimum support, set a maximum size"

# A label, and then the children.
Tree = tuple[Any, ...]
# A pattern is its nodes in depth-first order, each as its depth and its label's code.
Pattern = tuple[tuple[int, int], ...]
# For each node of a pattern's rightmost path: the node it matches, and those its children match.
Match = tuple[tuple[int, tuple[int, ...]], ...]


class _Forest:
    """All nodes in depth-first order, so that a node's descendants run from it to its `end`."""

    def __init__(self, trees: Iterable[Any]) -> None:
        self.names: dict[Hashable, int] = {}
        self.labels: list[int] = []
        self.owners: list[int] = []
        self.ends: list[int] = []
        self.total = 0
        for self.total, tree in enumerate(trees, 1):
            pending: list[tuple[Any, int | None]] = [(tree, None)]
            while pending:
                node, finished = pending.pop()
                if finished is not None:
                    self.ends[finished] = len(self.ends)
                    continue
                parts = node if isinstance(node, tuple | list) else (node,)
                if not parts or isinstance(parts[0], tuple | list | dict | set):
                    raise InputError(f"In tree {self.total}, a node does not start with a label.")
                pending += [(None, len(self.ends)), *((child, None) for child in parts[:0:-1])]
                self.labels.append(self.names.setdefault(parts[0], len(self.names)))
                self.owners.append(self.total)
                self.ends.append(0)

    def below(self, node: int, start: int, embedded: bool) -> Iterator[int]:
        """The node's descendants, or just its children, from `start` on."""
        while start < self.ends[node]:
            yield start
            start = start + 1 if embedded else self.ends[start]

    def extensions(
        self, matches: Iterable[Match], embedded: bool, ordered: bool
    ) -> Iterator[tuple[tuple[int, int], Match]]:
        ends = self.ends
        for match in matches:
            for depth, (node, taken) in enumerate(match):
                start = ends[taken[-1]] if ordered and taken else node + 1
                for child in self.below(node, start, embedded):
                    if not any(child < ends[other] and other < ends[child] for other in taken):
                        # In order, only the last child limits the next one.
                        children = (child,) if ordered else tuple(sorted((*taken, child)))
                        longer = (*match[:depth], (node, children), (child, ()))
                        yield (depth + 1, self.labels[child]), longer


def frequent_subtrees(
    trees: Iterable[Any],
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    embedded: bool = False,
    ordered: bool = True,
    max_size: int | None = None,
    limit: int = TREE_LIMIT,
) -> list[tuple[Tree, int]]:
    """Find the rooted subtrees that many trees hold.

    Args:
        trees: Each a tuple of a label and then its children. A leaf may be a bare label.
        min_support: The least share of the trees that must hold a subtree, above 0 and up to 1.
        min_count: The minimum as a count, in place of `min_support`.
        embedded: Let a child in the subtree match any descendant in the tree.
        ordered: Whether siblings must keep their order.
        max_size: The most nodes in a subtree. None sets no bound.
        limit: The most subtrees to find before `TooManyPatternsError` is raised.

    Returns:
        Each subtree with the number of trees that hold it, most frequent first.

    Example:
        >>> trees = [("a", "b", "c"), ("a", ("x", "b"))]
        >>> [tree_text(tree) for tree, _ in frequent_subtrees(trees, 1.0, embedded=True)]
        ['a', 'b', 'a(b)']
    """
    forest = _Forest(trees)
    least = least_count(min_support, min_count, forest.total)
    largest = len(forest.labels) if max_size is None else at_least(1, max_size, "max_size")
    found, budget = [], float(at_least(1, limit, "limit"))
    pending: list[tuple[Pattern, set[Match], int]] = [((), set(), -len(forest.labels))]
    while pending:
        pattern, matches, held = pending.pop()
        roots = (((0, label), ((node, ()),)) for node, label in enumerate(forest.labels))
        grown: defaultdict[tuple[int, int], set[Match]] = defaultdict(set)
        for node, match in forest.extensions(matches, embedded, ordered) if pattern else roots:
            grown[node].add(match)
            held += len(match)
            if held > _MOST_MATCHED_NODES:
                raise InputError(f"The subtrees match in too many ways to hold. {_ADVICE}.")
        for node, matches in grown.items():
            longer, count = (*pattern, node), len({forest.owners[match[0][0]] for match in matches})
            if count >= least and (ordered or _is_canonical(longer)):
                found.append((longer, count))
                budget -= max(1, len(longer) / ITEMS_PER_RESULT)
                if len(longer) < largest:
                    pending.append((longer, matches, held))
        if budget < 0:
            stop_at_limit(limit, "subtrees", _ADVICE)
    found.sort(key=lambda pair: (-pair[1], len(pair[0]), pair[0]))
    names = list(forest.names)
    return [(_nested(pattern, names), count) for pattern, count in found]


def tree_text(tree: Tree) -> str:
    """Write a tree as `read_trees` reads it.

    Args:
        tree: A tuple of a label and then its children.

    Returns:
        One line, with each node's children in brackets.

    Example:
        >>> tree_text(("a", ("b",), ("c", ("d",))))
        'a(b c(d))'
    """
    words = []
    pending: list[Any] = [tree]
    while pending:
        if isinstance(node := pending.pop(), str):
            words.append(node)
            continue
        words.append(f"{node[0]}{'(' * (len(node) > 1)}")
        for place, child in enumerate(node[:0:-1]):
            pending += [" " if place else ")", child]
    return "".join(words)


def _is_canonical(pattern: Pattern) -> bool:
    """Of all the orders of an unordered tree, only that with its greatest siblings first counts."""
    previous: dict[int, int] = {}
    for place, (depth, _) in enumerate(pattern):
        previous = {level: start for level, start in previous.items() if level <= depth}
        if depth in previous:
            later = (at for at in range(place + 1, len(pattern)) if pattern[at][0] <= depth)
            if pattern[place : next(later, None)] > pattern[previous[depth] : place]:
                return False
        previous[depth] = place
    return True


def _nested(pattern: Pattern, names: list[Hashable]) -> Tree:
    waiting: defaultdict[int, list[Tree]] = defaultdict(list)
    for depth, label in reversed(pattern):
        waiting[depth].append((names[label], *reversed(waiting.pop(depth + 1, []))))
    return waiting[0][0]
