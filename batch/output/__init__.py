"""A dataset's folder: locking, resuming, repairing and finalising it."""
