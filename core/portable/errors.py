"""Refusals, and the limit that both routes from CAD share."""

MAX_NESTING = 100


class RefusalError(ValueError):
    """A list, folder or document that cannot be used; the message says why."""
