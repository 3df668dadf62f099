"""Alerts by their shape: names that users gave, and shapes that recur."""
