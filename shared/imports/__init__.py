"""Putting files into the log, and saying what they added."""
