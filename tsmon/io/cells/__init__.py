"""Cells as numbers, times and names, the same for files and messages."""
