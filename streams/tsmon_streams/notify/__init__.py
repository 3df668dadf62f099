"""Notifications: what is in the outbox is filtered, grouped and sent, at least once."""
