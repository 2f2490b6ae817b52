"""Messages, settings and API models."""
