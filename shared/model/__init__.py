"""The decisions, as functions without I/O: which version wins, what is counted, what is due."""
