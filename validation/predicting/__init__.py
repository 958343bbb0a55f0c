"""Predictions put to use: on videos, drawn, as pre-labels, and beside a dataset's labels."""
