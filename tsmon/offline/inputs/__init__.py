"""What a replay reads, kept so that it can be played in time order."""
