"""Frequent subtrees and subgraphs."""
