"""Backups of the whole instance."""
