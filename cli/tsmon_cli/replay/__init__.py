"""`tsmon replay`, `compare` and `tune`."""
