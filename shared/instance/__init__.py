"""The instance as a whole: its health, and whether its two stores belong together."""
