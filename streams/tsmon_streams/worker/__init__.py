"""The loop that takes a monitor's readings from its source, through its processor, to the store."""
