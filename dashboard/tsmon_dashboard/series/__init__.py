"""The parts of the pages about series."""
