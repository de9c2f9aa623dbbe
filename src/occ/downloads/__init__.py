"""The cache of public files."""
