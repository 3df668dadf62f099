"""Fits the default detector, and measures it on series that the fit did not see."""
