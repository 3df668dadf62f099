"""The parts of the pages about alerts."""
