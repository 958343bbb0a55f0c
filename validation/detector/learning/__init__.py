"""How the reference detector is trained."""
