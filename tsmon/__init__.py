"""Time-series and anomaly monitoring."""
