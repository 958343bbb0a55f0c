"""Backdrops, lamps and materials."""
