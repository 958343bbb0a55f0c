"""Textures, HDRIs and backdrop photographs: finding and fetching them."""
