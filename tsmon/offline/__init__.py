"""Analysis of history: replay, labels, comparison and tuning."""
