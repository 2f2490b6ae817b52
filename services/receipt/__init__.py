"""Authenticate, store, answer."""
