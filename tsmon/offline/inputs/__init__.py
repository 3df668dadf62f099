"""What a replay reads, kept so that it can be replayed in time order."""
