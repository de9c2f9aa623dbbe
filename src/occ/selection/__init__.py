"""Completeness for any survey: searches, the sum over stars, and maps from tables."""
