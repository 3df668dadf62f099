"""Methods that need only distances, shared by the series and the table estimators."""
