"""Mining jobs and their results, for the command line, reports and the Tables page alike."""
