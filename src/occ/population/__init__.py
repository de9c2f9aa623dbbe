"""Parametric occurrence rates, and the habitable zone."""
