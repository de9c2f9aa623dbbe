"""Plumbing that knows no astronomy: errors, notes, limits, progress and atomic files."""
