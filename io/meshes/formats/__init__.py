"""One reader for each mesh format."""
