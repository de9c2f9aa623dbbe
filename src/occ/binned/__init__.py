"""Occurrence rates in bins, with no model across them."""
