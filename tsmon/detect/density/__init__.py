"""Detectors that score how thinly earlier windows lie around this one."""
