"""Judging recurring exports by their content."""
