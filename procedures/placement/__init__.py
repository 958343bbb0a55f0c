"""Where the parts of a scene are."""
