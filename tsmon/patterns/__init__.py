"""Frequent itemsets, rules, sequences, episodes, trees and graphs."""

from tsmon.lazy import lazy_exports

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "baskets": ["Baskets"],
        "sequels": ["EpisodeRule", "alert_rules", "episode_rules"],
        "episodes": ["Episode", "frequent_episodes"],
        "formats": ["read_baskets", "read_graphs", "read_sequences", "read_trees"],
        "formulas": ["Formula", "frequent_formulas"],
        "frames": ["long_baskets", "long_sequences", "table_baskets"],
        "graphs": ["Graph", "frequent_subgraphs"],
        "itemsets": ["Itemsets", "frequent_itemsets"],
        "limits": ["TooManyPatternsError"],
        "rule_classifier": ["AssociationRuleClassifier"],
        "rules": ["association_rules"],
        "sampling": ["sample_size", "sampled_itemsets"],
        "sequences": ["Sequences", "frequent_sequences"],
        "trees": ["frequent_subtrees", "tree_text"],
    },
)
