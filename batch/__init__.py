"""A job from recipe to finished folder, and the worker processes that render it."""
