"""The web server, its login guard, and the frame around every page."""
