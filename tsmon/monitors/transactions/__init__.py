"""Payments and other events, each scored on its own."""
