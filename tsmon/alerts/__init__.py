"""From scores to incidents."""
