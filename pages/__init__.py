"""Every HTML page, with one builder and one style."""
