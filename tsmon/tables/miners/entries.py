from typing import Any

from tsmon.tables.entry import Entry


def _entry(name: str, task: str, summary: str, function: str = "", **defaults: Any) -> Entry:
    """A task is the `tsmon table` command that runs the miner."""
    home = f"tsmon.patterns:{function or f'frequent_{task}'}"
    return Entry(name, "patterns", summary, {task: home}, defaults=defaults)


ENTRIES = [
    _entry("eclat", "itemsets", "Itemsets by intersecting bitsets; the fastest"),
    _entry("apriori", "itemsets", "Itemsets, one length at a time", algorithm="apriori"),
    _entry("fpgrowth", "itemsets", "Itemsets from a prefix tree", algorithm="fpgrowth"),
    _entry("association_rules", "rules", "Rules, tested against chance", "association_rules"),
    _entry("formulas", "formulas", "Frequent Boolean formulas"),
    _entry("prefixspan", "sequences", "Frequent sequences, with gap limits"),
    _entry("episodes", "episodes", "Serial and parallel episodes in timed events"),
    _entry("subtrees", "subtrees", "Frequent rooted subtrees"),
    _entry("gspan", "graphs", "Frequent subgraphs and induced subgraphs", "frequent_subgraphs"),
]
