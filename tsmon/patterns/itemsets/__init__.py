"""Frequent itemsets, and the miners that find them."""
