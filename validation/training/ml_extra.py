"""The libraries that only some commands need."""

from contextlib import AbstractContextManager

from ...core.errors import importing


def needing_ml() -> AbstractContextManager[None]:
    return importing("The extra `ml`", 'Install it in a checkout of PartSynth with: pip install ".[ml]"')
