"""Turn deliveries into observations and dead letters."""
