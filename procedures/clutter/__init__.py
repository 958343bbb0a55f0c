"""Unlabelled things: distractors and occluders."""
