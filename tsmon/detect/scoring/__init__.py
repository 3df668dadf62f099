"""From the detectors' raw scores to one score."""
