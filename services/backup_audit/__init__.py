"""Audit archives, and take our own backups, on schedule."""
