"""Label sets: opening, splitting, mixing, and finding leaks between them."""
