"""`tsmon table`."""
