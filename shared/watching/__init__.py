"""Judging feeds: causes, audits and learned cadences."""
