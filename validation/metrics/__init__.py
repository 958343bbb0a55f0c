"""Scores of detections, and the gap between sets of pictures."""
