"""What a service or a command runs in."""
