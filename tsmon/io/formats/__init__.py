"""Each file format as chunks of rows."""
