"""The `tsmon` command: argument parsing and wiring only."""
