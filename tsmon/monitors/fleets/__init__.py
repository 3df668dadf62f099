"""Series that should move like their peers."""
