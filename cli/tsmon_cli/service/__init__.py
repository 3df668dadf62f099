"""The commands of the live service, its store and its dashboard."""
