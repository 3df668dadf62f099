"""Jobs that profile, prepare and predict."""
