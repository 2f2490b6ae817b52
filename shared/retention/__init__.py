"""Deleting on purpose: old rows, the start of the log, a person."""
