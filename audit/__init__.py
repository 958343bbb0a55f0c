"""Checks, statistics and advice on a dataset, from its files alone. No bpy."""
