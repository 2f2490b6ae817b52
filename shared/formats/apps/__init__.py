"""What phone apps send."""
