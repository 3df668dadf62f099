"""Series slots, event time, snapshots, and the loop that drives the detectors."""
