"""Kepler's DR25: its stars, TCEs, noise, detection efficiency and vetting."""
