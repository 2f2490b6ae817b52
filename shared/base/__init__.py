"""Plumbing that knows nothing of feeds or servers."""
