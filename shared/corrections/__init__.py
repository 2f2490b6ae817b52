"""Making stored rows agree with the log."""
