"""Jobs, figures and pages that the command line and the dashboard share."""
