"""The formats of files, which `arrivals import` recognises by content."""
