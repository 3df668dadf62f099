"""The kinds of monitor, a folder each, and what they share."""
