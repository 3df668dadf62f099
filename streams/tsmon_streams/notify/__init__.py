"""Notifications: what is in the outbox is sifted, grouped and sent, at least once."""
