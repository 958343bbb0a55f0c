"""Where the cameras of a scene are."""
