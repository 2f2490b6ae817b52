"""Notice that data stopped."""
