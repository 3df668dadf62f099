"""Classifiers of whole series."""
