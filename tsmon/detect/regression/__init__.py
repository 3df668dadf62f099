"""Detectors that score the residual of a forecast."""
