"""Several sensors of one machine, judged together."""
