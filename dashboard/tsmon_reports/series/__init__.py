"""Jobs that transform, search, classify, cluster and forecast series."""
