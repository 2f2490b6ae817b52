"""Pulling from APIs: one engine, driven by a TOML description."""
