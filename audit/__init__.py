"""Checks of a dataset and its report, from its files alone. No bpy."""
