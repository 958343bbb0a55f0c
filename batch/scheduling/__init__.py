"""Handing scenes to workers, on this machine or a cluster."""
