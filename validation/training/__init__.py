"""Trainers and their models."""
