"""From a stored delivery to numbered chunks of observations and dead letters."""
