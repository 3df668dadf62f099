"""Windows of a series, classified against labelled examples."""
