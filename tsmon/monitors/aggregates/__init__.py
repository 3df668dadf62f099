"""Events, counted and summed by key and interval."""
