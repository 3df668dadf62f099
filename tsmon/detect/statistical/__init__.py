"""Detectors that test a reading, or a stretch of them, against a fitted distribution."""
