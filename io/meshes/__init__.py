"""Mesh files, and folders of them."""
