"""Mining jobs and their results."""
