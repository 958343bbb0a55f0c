"""Transforms, cameras, meshes, and rays against them."""
