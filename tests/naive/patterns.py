"""Miners that try everything."""

from collections import Counter
from itertools import combinations, pairwise, permutations, product


def subsets(items, longest=None):
    items = list(items)
    for length in range(1, (longest or len(items)) + 1):
        yield from map(frozenset, combinations(items, length))


def itemset_counts(baskets):
    return Counter(subset for basket in baskets for subset in subsets(set(basket)))


def of_kind(frequent, kind):
    def covered(itemset):
        return any(
            itemset < other and (kind == "maximal" or count == frequent[itemset])
            for other, count in frequent.items()
        )

    return {s: count for s, count in frequent.items() if kind == "all" or not covered(s)}


def sequence_counts(sequences, times, longest, min_gap=0, max_gap=float("inf")):
    """Sequences of sets. A pattern is a tuple of frozensets, with `longest` items at most."""
    counts = Counter()
    for sequence, moments in zip(sequences, times, strict=True):
        patterns = set()
        for length in range(1, longest + 1):
            for places in combinations(range(len(sequence)), length):
                gaps = [moments[b] - moments[a] for a, b in pairwise(places)]
                if all(min_gap <= gap <= max_gap for gap in gaps):
                    patterns.update(product(*(subsets(sequence[place]) for place in places)))
        counts.update(pattern for pattern in patterns if sum(map(len, pattern)) <= longest)
    return counts


def episode_spans(log, window, longest, serial):
    """The first and last time of every occurrence, from (time, event, group) rows."""
    spans = {}
    for length in range(1, longest + 1):
        for rows in combinations(sorted(set(log)), length):
            times, events, groups = zip(*rows, strict=True)
            distinct = len(set(times if serial else events)) == length
            if distinct and len(set(groups)) == 1 and times[-1] - times[0] <= window:
                episode = events if serial else frozenset(events)
                spans.setdefault(episode, []).append((groups[0], times[0], times[-1]))
    return spans


def most_separate(spans):
    count, last = 0, (-1, 0)
    for group, start, end in sorted(spans, key=lambda span: (span[0], span[2])):
        if (group, start) > last:
            count, last = count + 1, (group, end)
    return count


def canonical_graph(labels, edges):
    """The least spelling of a graph over all numberings of its vertices."""
    vertices = sorted(labels, key=labels.get)
    spellings = []
    for order in permutations(vertices):
        if [labels[v] for v in order] == [labels[v] for v in vertices]:
            at = {vertex: place for place, vertex in enumerate(order)}
            spellings.append(sorted((*sorted((at[a], at[b])), label) for a, b, label in edges))
    return tuple(labels[v] for v in vertices), tuple(min(spellings))


def subgraph_counts(graphs, induced):
    counts = Counter()
    for labels, edges in graphs:
        found = {canonical_graph({0: label}, []) for label in labels}
        for chosen in subsets(edges):
            vertices = {vertex for edge in chosen for vertex in edge[:2]}
            reached = {min(vertices)}
            for _ in vertices:
                reached |= {v for edge in chosen if reached & set(edge[:2]) for v in edge[:2]}
            inside = {edge for edge in edges if set(edge[:2]) <= vertices}
            if reached == vertices and (not induced or inside == chosen):
                found.add(canonical_graph({v: labels[v] for v in vertices}, chosen))
        counts.update(found)
    return counts


def sorted_tree(tree):
    label, *children = tree
    return (label, *sorted(map(sorted_tree, children)))


def subtree_counts(trees, embedded, ordered):
    """Trees are nested tuples, each a label and then its children."""

    def rooted(tree):
        label, *children = tree
        return {(label, *forest) for forest in side_by_side(children)}

    def side_by_side(children):
        return {sum(parts, ()) for parts in product(*map(forests, children))}

    def forests(tree):
        skipping_root = side_by_side(tree[1:]) if embedded else {()}
        return skipping_root | {(subtree,) for subtree in rooted(tree)}

    def anywhere(tree):
        return rooted(tree).union(*map(anywhere, tree[1:]))

    counts = Counter()
    for tree in trees:
        counts.update({found if ordered else sorted_tree(found) for found in anywhere(tree)})
    return counts
