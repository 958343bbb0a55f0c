"""Cycles' materials and worlds."""
