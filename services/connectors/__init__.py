"""Poll and probe connectors on schedule."""
