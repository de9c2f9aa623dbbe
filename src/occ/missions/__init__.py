"""All that names a mission."""
