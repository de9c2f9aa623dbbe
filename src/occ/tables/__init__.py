"""Reading files, and the names and units of their columns."""
