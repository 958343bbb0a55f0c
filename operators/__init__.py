"""Operators: thin callers of the library, which report its errors."""
