"""Classifiers that are lists or tables of rules."""
