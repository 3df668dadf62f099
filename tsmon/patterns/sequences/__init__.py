"""Frequent sequences."""
