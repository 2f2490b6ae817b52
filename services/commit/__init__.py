"""Write validated work to PostgreSQL."""
