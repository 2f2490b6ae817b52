"""Corrections: making stored rows agree with the log."""
