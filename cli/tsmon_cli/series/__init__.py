"""`tsmon series`."""
