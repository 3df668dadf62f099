"""Detectors that score the distance to earlier windows."""
