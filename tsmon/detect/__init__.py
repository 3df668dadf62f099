"""Streaming detectors, their calibration and the ensemble."""
