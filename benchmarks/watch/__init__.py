"""Measuring `sensorbench watch`: kills, a large fleet, and single requests."""
