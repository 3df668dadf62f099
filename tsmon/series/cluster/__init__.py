"""Clusterers of whole series."""
