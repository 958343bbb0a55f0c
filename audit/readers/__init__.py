"""What each format says about one image."""
