"""Periods and forecasts."""
