"""Episodes in timed events, and the rules between them."""
