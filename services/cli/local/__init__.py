"""A whole instance on one machine, for `arrivals up`."""
